package op

import (
	"fmt"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Unskew is the Yeo-Johnson transform, with a fixed power for each channel.
func Unskew(x, powers *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindUnskew, none{}, newUnskew[float32], newUnskew[float64]).
		with(traits{targets: 1}).apply(x.Shape(), x, powers)
}

func newUnskew[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	shape := around(shapes[0], 1)
	return function[T]{
		func(_ pass, in [][]T, out []T) { elementwise.Unskew(out, in[0], in[1], nil, shape) },
		func(in [][]T, upstream []T, grads [][]T) { elementwise.Unskew(grads[0], in[0], in[1], upstream, shape) },
	}
}

type dropoutSettings struct {
	rate   float64
	source *rand.Rand
}

// Dropout returns the op that zeroes elements at the given rate, drawn from source, and scales up the rest.
func Dropout(x Operand, rate float64, source *rand.Rand) *Op {
	return define(fmt.Sprintf("Dropout(%v)", rate), dropoutSettings{rate, source}, newDropout[float32], newDropout[float64]).
		with(traits{noisy: true, form: Form{Kind: KindAlteration}}).op(x.Shape(), x)
}

func newDropout[T simd.Float](_ []tensor.Shape, s dropoutSettings) function[T] {
	var (
		mask   []T
		masked bool
	)
	applyMask := func(dst, src []T) {
		if masked {
			elementwise.Multiply(dst, src, mask)
		} else {
			copy(dst, src)
		}
	}
	return function[T]{
		func(p pass, in [][]T, out []T) {
			if masked = p.training; masked {
				elementwise.DrawMask(simd.Resize(&mask, len(out)), s.rate, s.source)
			}
			applyMask(out, in[0])
		},
		func(_ [][]T, upstream []T, grads [][]T) { applyMask(grads[0], upstream) },
	}
}

// Noise returns standard normal numbers in x's shape, drawn from source. Outside training it returns zeros.
func Noise(x *gorgonia.Node, source *rand.Rand, mode Mode) (*gorgonia.Node, error) {
	return define(KindNoise, source, newNoise[float32], newNoise[float64]).
		with(traits{targets: 1, mode: mode, noisy: true}).apply(x.Shape(), x)
}

func newNoise[T simd.Float](_ []tensor.Shape, source *rand.Rand) function[T] {
	return function[T]{forward: func(p pass, _ [][]T, out []T) {
		clear(out)
		for i := 0; p.training && i < len(out); i++ {
			out[i] = T(source.NormFloat64())
		}
	}}
}

// A Norm is a batch normalisation of each channel. In training it updates its running Mean and Variance.
type Norm struct {
	Mean, Variance    *tensor.Dense
	Momentum, Epsilon float64 // as in elementwise.BatchNorm
	Mode              Mode
}

// Op returns the op. gain and bias may be nil.
func (n Norm) Op(x, gain, bias Operand) *Op {
	return define(KindNorm, n, newBatchNorm[float32], newBatchNorm[float64]).with(traits{mode: n.Mode, norm: &n}).op(x.Shape(), x, gain, bias)
}

// Apply adds the op to x's graph.
func (n Norm) Apply(x, gain, bias *gorgonia.Node) (*gorgonia.Node, error) {
	return n.Op(x, gain, bias).applyTo(x, gain, bias)
}

func newBatchNorm[T simd.Float](shapes []tensor.Shape, n Norm) function[T] {
	norm := &elementwise.BatchNorm[T]{
		Shape: around(shapes[0], 1), Mean: dense.Floats[T](n.Mean), Variance: dense.Floats[T](n.Variance),
		Momentum: T(n.Momentum), Epsilon: n.Epsilon,
	}
	return function[T]{
		func(p pass, in [][]T, out []T) { norm.Forward(out, in[0], in[1], in[2], p.training) },
		func(in [][]T, upstream []T, grads [][]T) {
			norm.Backward(grads[0], grads[1], grads[2], in[0], in[1], upstream)
		},
	}
}

type lrnSettings struct {
	radius            int
	bias, alpha, beta float64
}

// LRN is local response normalisation.
func LRN(x *gorgonia.Node, radius int, bias, alpha, beta float64) (*gorgonia.Node, error) {
	return define(KindLRN, lrnSettings{radius, bias, alpha, beta}, newLRN[float32], newLRN[float64]).
		with(traits{form: Form{KindLRN, []int{radius}, []float64{bias, alpha, beta}}}).apply(x.Shape(), x)
}

func newLRN[T simd.Float](shapes []tensor.Shape, s lrnSettings) function[T] {
	norm := &elementwise.LRN[T]{Shape: around(shapes[0], 1), Radius: s.radius, Bias: s.bias, Alpha: s.alpha, Beta: s.beta}
	return unary(norm.Forward, norm.Backward)
}
