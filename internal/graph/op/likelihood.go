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
	return define("MarginalLikelihood", gram.Shape()[0], newLikelihood[float32], newLikelihood[float64]).
		with(traits{targets: 1}).apply(nil, gram, noise, targets)
}

type likelihood[T simd.Float] struct {
	linalg.Likelihood[T]
	rows  int
	spare []T // for the matrix's gradient, if only the noise's is wanted
}

func newLikelihood[T simd.Float](rows int) function[T] { return &likelihood[T]{rows: rows} }

func (l *likelihood[T]) forward(_ pass, in [][]T, out []T) {
	var err error
	if out[0], err = l.Forward(rowsOf(in[0], l.rows), in[1], rowsOf(in[2], l.rows)); err != nil {
		panic(failure{err})
	}
}

func (l *likelihood[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	grad := grads[0]
	if grad == nil {
		l.spare = append(l.spare[:0], make([]T, l.rows*l.rows)...)
		grad = l.spare
	}
	l.Backward(rowsOf(grad, l.rows), upstream[0])
	for i := range grads[1] {
		grads[1][i] = grad[i*l.rows+i]
	}
}

// Mixture is compute.Mixture. What follows it must treat the matrix as symmetric, as [Likelihood] does.
func Mixture(points, shape *gorgonia.Node) (*gorgonia.Node, error) {
	n := points.Shape()[0]
	return define("Mixture", n, newMixture[float32], newMixture[float64]).apply(tensor.Shape{n, n}, points, shape)
}

type mixture[T simd.Float] struct {
	compute.Mixture[T]
	rows int
}

func newMixture[T simd.Float](rows int) function[T] { return &mixture[T]{rows: rows} }

func (m *mixture[T]) forward(_ pass, in [][]T, out []T) { m.Forward(out, rowsOf(in[0], m.rows), in[1]) }

func (m *mixture[T]) backward(in [][]T, upstream []T, grads [][]T) {
	m.Backward(grads[0], grads[1], rowsOf(in[0], m.rows), in[1], upstream)
}

// InnerProducts returns x·xᵀ. As for [Mixture], what follows must treat that as symmetric, which halves the backward
// pass.
func InnerProducts(x *gorgonia.Node) (*gorgonia.Node, error) {
	n := x.Shape()[0]
	return define("InnerProducts", n, newInnerProducts[float32],
		newInnerProducts[float64]).apply(tensor.Shape{n, n}, x)
}

func newInnerProducts[T simd.Float](n int) function[T] {
	gemm := &compute.Gemm[T]{}
	return unary[T]{
		func(_ pass, out, x []T) { gemm.Multiply(rowsOf(out, n), 1, rowsOf(x, n).N(), rowsOf(x, n).T(), 0) },
		func(grad, x, upstream []T) {
			gemm.Multiply(rowsOf(grad, n), 2, rowsOf(upstream, n).N(), rowsOf(x, n).N(), 0)
		},
	}
}
