package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Linear returns x·weights + bias, with each row of x flattened. The bias may be nil.
func Linear(x, weights, bias *gorgonia.Node) (*gorgonia.Node, error) {
	return LinearOp(x, weights, bias).applyTo(x, weights, bias)
}

// LinearOp returns the op of [Linear].
func LinearOp(x, weights, bias Operand) *Op {
	result := tensor.Shape{x.Shape()[0], weights.Shape()[1]}
	return define(KindLinear, none{}, newLinear[float32], newLinear[float64]).op(result, x, weights, bias)
}

func newLinear[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	gemm, n, inputs, outputs := &compute.Gemm[T]{}, shapes[0][0], shapes[1][0], shapes[1][1]
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			for i := range n {
				copy(out[i*outputs:], in[2])
			}
			gemm.Multiply(rowsOf(out, n), 1, rowsOf(in[0], n).N(), rowsOf(in[1], inputs).N(), T(min(1, len(in[2]))))
		},
		func(in [][]T, upstream []T, grads [][]T) {
			if grads[0] != nil {
				gemm.Multiply(rowsOf(grads[0], n), 1, rowsOf(upstream, n).N(), rowsOf(in[1], inputs).T(), 0)
			}
			if grads[1] != nil {
				gemm.Multiply(rowsOf(grads[1], inputs), 1, rowsOf(in[0], n).T(), rowsOf(upstream, n).N(), 0)
			}
			if grads[2] != nil {
				elementwise.ChannelSums(grads[2], upstream, nil, elementwise.Channels{Count: n, Channels: outputs, Positions: 1})
			}
		},
	}
}

// Affine is (x − Shift)·Scale + Bias, with one of each for a channel. Any of the three may be nil. Shift has no gradient.
type Affine struct{ Shift, Scale, Bias *gorgonia.Node }

// Apply adds the op to the graph.
func (a Affine) Apply(x *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindAffine, none{}, newAffine[float32], newAffine[float64]).
		with(traits{targets: 1}).apply(x.Shape(), x, a.Scale, a.Bias, a.Shift)
}

func newAffine[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	const x, scale, bias, shift = 0, 1, 2, 3
	shape := around(shapes[x], 1)
	var shifted []T
	return function[T]{
		func(_ pass, in [][]T, out []T) { elementwise.Affine(out, in[x], in[shift], in[scale], in[bias], shape) },
		func(in [][]T, upstream []T, grads [][]T) {
			if grads[x] != nil {
				elementwise.Affine(grads[x], upstream, nil, in[scale], nil, shape)
			}
			if grads[scale] != nil {
				elementwise.Affine(simd.Resize(&shifted, len(upstream)), in[x], in[shift], nil, nil, shape)
				elementwise.ChannelSums(grads[scale], upstream, shifted, shape)
			}
			if grads[bias] != nil {
				elementwise.ChannelSums(grads[bias], upstream, nil, shape)
			}
		},
	}
}

// WeightedSum returns Σ weights[i]·terms[i], for terms of one shape.
func WeightedSum(weights []float64, terms ...*gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindWeightedSum, weights, newWeightedSum[float32], newWeightedSum[float64]).
		with(traits{form: Form{Kind: KindWeightedSum, Numbers: weights}}).apply(terms[0].Shape(), terms...)
}

// Sum returns the sum of terms of one shape.
func Sum(terms ...*gorgonia.Node) (*gorgonia.Node, error) {
	return WeightedSum(slices.Repeat([]float64{1}, len(terms)), terms...)
}

func newWeightedSum[T simd.Float](_ []tensor.Shape, weights []float64) function[T] {
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			parallel.Spans(len(out), len(in)*parallel.ElementCost/2, func(from, to int) {
				sum := out[from:to]
				clear(sum)
				for i, term := range in {
					simd.For[T]().Combine(sum, 1, sum, T(weights[i]), term[from:])
				}
			})
		},
		func(_ [][]T, upstream []T, grads [][]T) {
			for i, grad := range grads {
				if grad != nil {
					elementwise.Scale(grad, upstream, T(weights[i]))
				}
			}
		},
	}
}

// A LinearMap takes matrices to others of their shape. Its methods may be called from several goroutines.
type LinearMap interface {
	Apply(dst, src *tensor.Dense)
	ApplyTransposed(dst, src *tensor.Dense)
}

// Map returns what a fixed linear map makes of the matrix x.
func Map(m LinearMap, x *gorgonia.Node) (*gorgonia.Node, error) {
	return define("Map", m, newMap[float32], newMap[float64]).apply(x.Shape(), x)
}

func newMap[T simd.Float](shapes []tensor.Shape, m LinearMap) function[T] {
	matrix := func(data []T) *tensor.Dense { return dense.Of(data, shapes[0][0], shapes[0][1]) }
	return withTranspose(
		func(out, x []T) { m.Apply(matrix(out), matrix(x)) },
		func(grad, upstream []T) { m.ApplyTransposed(matrix(grad), matrix(upstream)) },
	)
}
