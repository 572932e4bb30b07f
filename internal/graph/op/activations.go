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

// ReLU returns max(x, 0).
func ReLU(x *gorgonia.Node) (*gorgonia.Node, error) {
	return define("ReLU", none{}, newReLU[float32], newReLU[float64]).apply(x.Shape(), x)
}

func newReLU[T simd.Float]([]tensor.Shape, none) function[T] {
	return unary(
		func(out, x []T) { elementwise.Gate(out, x, x) },
		func(grad, x, upstream []T) { elementwise.Gate(grad, upstream, x) },
	)
}

// Unskew is the Yeo-Johnson transform, with a fixed power for each channel.
func Unskew(x, powers *gorgonia.Node) (*gorgonia.Node, error) {
	return define("Unskew", none{}, newUnskew[float32], newUnskew[float64]).
		with(traits{targets: 1}).apply(x.Shape(), x, powers)
}

func newUnskew[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	shape := channels(shapes[0])
	return function[T]{
		func(_ pass, in [][]T, out []T) { elementwise.Unskew(out, in[0], in[1], nil, shape) },
		func(in [][]T, upstream []T, grads [][]T) { elementwise.Unskew(grads[0], in[0], in[1], upstream, shape) },
	}
}

type dropoutSettings struct {
	rate   float64
	source *rand.Rand
}

// Dropout zeroes elements at the given rate, drawn from source, and scales up the rest.
func Dropout(x *gorgonia.Node, rate float64, source *rand.Rand) (*gorgonia.Node, error) {
	return define(fmt.Sprintf("Dropout(%v)", rate), dropoutSettings{rate, source}, newDropout[float32], newDropout[float64]).
		with(traits{noisy: true}).apply(x.Shape(), x)
}

func newDropout[T simd.Float](shapes []tensor.Shape, s dropoutSettings) function[T] {
	mask, masked := make([]T, dense.Size(shapes[0])), false
	applyMask := func(dst, src []T) {
		if masked {
			simd.Multiply(dst, src, mask)
		} else {
			copy(dst, src)
		}
	}
	return function[T]{
		func(p pass, in [][]T, out []T) {
			if masked = p.training; masked {
				elementwise.DrawMask(mask, s.rate, s.source)
			}
			applyMask(out, in[0])
		},
		func(_ [][]T, upstream []T, grads [][]T) { applyMask(grads[0], upstream) },
	}
}

// Noise returns standard normal numbers in x's shape, drawn from source. Outside training it returns zeros.
func Noise(x *gorgonia.Node, source *rand.Rand, mode Mode) (*gorgonia.Node, error) {
	return define("Noise", source, newNoise[float32], newNoise[float64]).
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

// BatchNorm normalises each channel, and in training updates the running mean and variance. gain and bias may be nil.
func BatchNorm(x, gain, bias *gorgonia.Node, mean, variance *tensor.Dense, mode Mode) (*gorgonia.Node, error) {
	statistics := []*tensor.Dense{mean, variance}
	return define("BatchNorm", statistics, newBatchNorm[float32], newBatchNorm[float64]).
		with(traits{mode: mode, statistics: statistics}).apply(x.Shape(), x, gain, bias)
}

func newBatchNorm[T simd.Float](shapes []tensor.Shape, statistics []*tensor.Dense) function[T] {
	norm := &elementwise.BatchNorm[T]{Shape: channels(shapes[0]), Mean: dense.Floats[T](statistics[0]), Variance: dense.Floats[T](statistics[1])}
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
	return define("LRN", lrnSettings{radius, bias, alpha, beta}, newLRN[float32], newLRN[float64]).apply(x.Shape(), x)
}

func newLRN[T simd.Float](shapes []tensor.Shape, s lrnSettings) function[T] {
	norm := &elementwise.LRN[T]{Shape: channels(shapes[0]), Radius: s.radius, Bias: s.bias, Alpha: s.alpha, Beta: s.beta}
	return unary(norm.Forward, norm.Backward)
}
