package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// channels reads a shape as rows, channels and whatever follows.
func channels(shape tensor.Shape) elementwise.Channels {
	return elementwise.Channels{Count: shape[0], Channels: shape[1], Positions: dense.Size(shape[2:])}
}

type linearSettings struct{ rows, inputs, outputs int }

// Linear returns x·weights + bias, with each row of x flattened. The bias may be nil.
func Linear(x, weights, bias *gorgonia.Node) (*gorgonia.Node, error) {
	s := linearSettings{x.Shape()[0], weights.Shape()[0], weights.Shape()[1]}
	inputs := gorgonia.Nodes{x, weights}
	if bias != nil {
		inputs = append(inputs, bias)
	}
	return define("Linear", s, newLinear[float32], newLinear[float64]).apply(tensor.Shape{s.rows, s.outputs}, inputs...)
}

type linear[T simd.Float] struct {
	linearSettings
	gemm compute.Gemm[T]
}

func newLinear[T simd.Float](s linearSettings) function[T] { return &linear[T]{linearSettings: s} }

func (l *linear[T]) x(data []T) simd.Matrix[T]       { return simd.Dense(data, l.rows, l.inputs) }
func (l *linear[T]) weights(data []T) simd.Matrix[T] { return simd.Dense(data, l.inputs, l.outputs) }
func (l *linear[T]) out(data []T) simd.Matrix[T]     { return simd.Dense(data, l.rows, l.outputs) }

func (l *linear[T]) forward(_ pass, in [][]T, out []T) {
	clear(out)
	for i := 0; len(in) > 2 && i < l.rows; i++ {
		copy(out[i*l.outputs:], in[2])
	}
	l.gemm.Multiply(l.out(out), 1, l.x(in[0]).N(), l.weights(in[1]).N(), 1)
}

func (l *linear[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		l.gemm.Multiply(l.x(grads[0]), 1, l.out(upstream).N(), l.weights(in[1]).T(), 0)
	}
	if grads[1] != nil {
		l.gemm.Multiply(l.weights(grads[1]), 1, l.x(in[0]).T(), l.out(upstream).N(), 0)
	}
	if len(in) > 2 && grads[2] != nil {
		elementwise.ChannelSums(grads[2], upstream, nil, elementwise.Channels{Count: l.rows, Channels: l.outputs, Positions: 1})
	}
}

// Affine is (x − Shift)·Scale + Bias, with one of each for a channel. Any of the three may be nil. Shift has no gradient.
type Affine struct{ Shift, Scale, Bias *gorgonia.Node }

type affineSettings struct {
	shape              elementwise.Channels
	shift, scale, bias int // their places among the inputs, or 0
}

// Apply adds the op to the graph.
func (a Affine) Apply(x *gorgonia.Node) (*gorgonia.Node, error) {
	inputs := gorgonia.Nodes{x}
	place := func(n *gorgonia.Node) int { return addOptional(&inputs, n) }
	s := affineSettings{shape: channels(x.Shape()), scale: place(a.Scale), bias: place(a.Bias), shift: place(a.Shift)}
	return define("Affine", s, newAffine[float32], newAffine[float64]).
		with(traits{targets: min(1, s.shift)}).apply(x.Shape(), inputs...)
}

type affine[T simd.Float] struct {
	affineSettings
	shifted []T
}

func newAffine[T simd.Float](s affineSettings) function[T] { return &affine[T]{affineSettings: s} }

func (a *affine[T]) forward(_ pass, in [][]T, out []T) {
	elementwise.Affine(out, in[0], optional(in, a.shift), optional(in, a.scale), optional(in, a.bias), a.shape)
}

func (a *affine[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		elementwise.Affine(grads[0], upstream, nil, optional(in, a.scale), nil, a.shape)
	}
	if grad := optional(grads, a.scale); grad != nil {
		if a.shifted == nil {
			a.shifted = make([]T, len(in[0]))
		}
		elementwise.Affine(a.shifted, in[0], optional(in, a.shift), nil, nil, a.shape)
		elementwise.ChannelSums(grad, upstream, a.shifted, a.shape)
	}
	if grad := optional(grads, a.bias); grad != nil {
		elementwise.ChannelSums(grad, upstream, nil, a.shape)
	}
}

// WeightedSum returns Σ weights[i]·terms[i], for terms of one shape.
func WeightedSum(weights []float64, terms ...*gorgonia.Node) (*gorgonia.Node, error) {
	return define("WeightedSum", weights, newWeightedSum[float32], newWeightedSum[float64]).apply(terms[0].Shape(), terms...)
}

// Sum returns the sum of terms of one shape.
func Sum(terms ...*gorgonia.Node) (*gorgonia.Node, error) {
	return WeightedSum(slices.Repeat([]float64{1}, len(terms)), terms...)
}

type weightedSum[T simd.Float] []float64

func newWeightedSum[T simd.Float](weights []float64) function[T] { return weightedSum[T](weights) }

func (w weightedSum[T]) forward(_ pass, in [][]T, out []T) {
	clear(out)
	for i, term := range in {
		simd.For[T]().Combine(out, 1, out, T(w[i]), term)
	}
}

func (w weightedSum[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	for i, grad := range grads {
		if grad != nil {
			simd.For[T]().Affine(grad, upstream, 0, T(w[i]), 0)
		}
	}
}

// A LinearMap takes matrices to others of their shape. Its methods may be called from several goroutines.
type LinearMap interface {
	Apply(dst, src *tensor.Dense)
	ApplyTransposed(dst, src *tensor.Dense)
}

type mapSettings struct {
	linearMap  LinearMap
	rows, cols int
}

// Map returns what a fixed linear map makes of the matrix x.
func Map(m LinearMap, x *gorgonia.Node) (*gorgonia.Node, error) {
	s := mapSettings{m, x.Shape()[0], x.Shape()[1]}
	return define("Map", s, newMapped[float32], newMapped[float64]).apply(x.Shape(), x)
}

type mapped[T simd.Float] struct{ mapSettings }

func newMapped[T simd.Float](s mapSettings) function[T] { return mapped[T]{s} }

func (m mapped[T]) matrix(data []T) *tensor.Dense {
	return dense.Of(data, m.rows, m.cols)
}

func (m mapped[T]) forward(_ pass, in [][]T, out []T) {
	m.linearMap.Apply(m.matrix(out), m.matrix(in[0]))
}

func (m mapped[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		m.linearMap.ApplyTransposed(m.matrix(grads[0]), m.matrix(upstream))
	}
}
