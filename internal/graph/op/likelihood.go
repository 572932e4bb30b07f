package op

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Likelihood is linalg.Likelihood of gram + diag(noise).
func Likelihood(gram, noise, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return define("MarginalLikelihood", none{}, newLikelihood[float32], newLikelihood[float64]).
		with(traits{targets: 1}).apply(nil, gram, noise, targets)
}

func newLikelihood[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	l, n := &linalg.Likelihood[T]{}, shapes[0][0]
	var spare []T // for the matrix's gradient, if only the noise's is wanted
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			var err error
			if out[0], err = l.Forward(rowsOf(in[0], n), in[1], rowsOf(in[2], n)); err != nil {
				panic(failure{err})
			}
		},
		func(_ [][]T, upstream []T, grads [][]T) {
			grad := grads[0]
			if grad == nil {
				grad = simd.Resize(&spare, n*n)
			}
			l.Backward(rowsOf(grad, n), upstream[0])
			for i := range grads[1] {
				grads[1][i] = grad[i*n+i]
			}
		},
	}
}

// Mixture is compute.Mixture. What follows it must treat the matrix as symmetric, as [Likelihood] does.
func Mixture(points, shape *gorgonia.Node) (*gorgonia.Node, error) {
	n := points.Shape()[0]
	return define("Mixture", none{}, newMixture[float32], newMixture[float64]).apply(tensor.Shape{n, n}, points, shape)
}

func newMixture[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	m, n := &compute.Mixture[T]{}, shapes[0][0]
	return function[T]{
		func(_ pass, in [][]T, out []T) { m.Forward(out, rowsOf(in[0], n), in[1]) },
		func(in [][]T, upstream []T, grads [][]T) {
			m.Backward(grads[0], grads[1], rowsOf(in[0], n), in[1], upstream)
		},
	}
}

// InnerProducts returns x·xᵀ. As for [Mixture], what follows must treat that as symmetric, which halves the backward pass.
func InnerProducts(x *gorgonia.Node) (*gorgonia.Node, error) {
	n := x.Shape()[0]
	return define("InnerProducts", none{}, newInnerProducts[float32], newInnerProducts[float64]).apply(tensor.Shape{n, n}, x)
}

func newInnerProducts[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	gemm, n := &compute.Gemm[T]{}, shapes[0][0]
	return unary(
		func(out, x []T) { gemm.Multiply(rowsOf(out, n), 1, rowsOf(x, n).N(), rowsOf(x, n).T(), 0) },
		func(grad, x, upstream []T) {
			gemm.Multiply(rowsOf(grad, n), 2, rowsOf(upstream, n).N(), rowsOf(x, n).N(), 0)
		},
	)
}
