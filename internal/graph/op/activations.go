package op

import (
	"fmt"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A unary function has one input, whose gradient is wanted whenever its backward pass runs on the tape machine.
type unary[T simd.Float] struct {
	forth func(p pass, out, x []T)
	back  func(grad, x, upstream []T)
}

func (u unary[T]) forward(p pass, in [][]T, out []T) { u.forth(p, out, in[0]) }

func (u unary[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		u.back(grads[0], in[0], upstream)
	}
}

// ReLU returns max(x, 0).
func ReLU(x *gorgonia.Node) (*gorgonia.Node, error) {
	return define("ReLU", struct{}{}, newReLU[float32], newReLU[float64]).apply(x.Shape(), x)
}

func newReLU[T simd.Float](struct{}) function[T] {
	return unary[T]{
		func(_ pass, out, x []T) { elementwise.Gate(out, x, x) },
		func(grad, x, upstream []T) { elementwise.Gate(grad, upstream, x) },
	}
}

// Unskew is the Yeo-Johnson transform, with a fixed power for each channel.
func Unskew(x, powers *gorgonia.Node) (*gorgonia.Node, error) {
	return define("Unskew", channels(x.Shape()), newUnskew[float32], newUnskew[float64]).
		with(traits{targets: 1}).apply(x.Shape(), x, powers)
}

type unskew[T simd.Float] struct{ shape elementwise.Channels }

func newUnskew[T simd.Float](shape elementwise.Channels) function[T] { return unskew[T]{shape} }

func (u unskew[T]) forward(_ pass, in [][]T, out []T) {
	elementwise.Unskew(out, in[0], in[1], nil, u.shape)
}

func (u unskew[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		elementwise.Unskew(grads[0], in[0], in[1], upstream, u.shape)
	}
}

type dropoutSettings struct {
	rate   float64
	size   int
	source *rand.Rand
}

// Dropout zeroes elements at the given rate, drawn from source, and scales up the rest.
func Dropout(x *gorgonia.Node, rate float64, source *rand.Rand) (*gorgonia.Node, error) {
	s := dropoutSettings{rate, dense.Size(x.Shape()), source}
	return define(fmt.Sprintf("Dropout(%v)", rate), s, newDropout[float32], newDropout[float64]).
		with(traits{noisy: true}).apply(x.Shape(), x)
}

func newDropout[T simd.Float](s dropoutSettings) function[T] {
	mask, masked := make([]T, s.size), false
	through := func(dst, src []T) {
		if masked {
			simd.Multiply(dst, src, mask)
		} else {
			copy(dst, src)
		}
	}
	return unary[T]{
		func(p pass, out, x []T) {
			if masked = p.training; masked {
				elementwise.DrawMask(mask, s.rate, s.source)
			}
			through(out, x)
		},
		func(grad, _, upstream []T) { through(grad, upstream) },
	}
}

// Noise returns standard normal numbers in x's shape, drawn from source. Outside training it returns zeros.
func Noise(x *gorgonia.Node, source *rand.Rand, mode Mode) (*gorgonia.Node, error) {
	return define("Noise", identified[rand.Rand]{source}, newNoise[float32], newNoise[float64]).
		with(traits{targets: 1, mode: mode, noisy: true}).apply(x.Shape(), x)
}

// identified puts a pointer in an op's hash by its address.
type identified[V any] struct{ pointer *V }

func newNoise[T simd.Float](source identified[rand.Rand]) function[T] {
	return unary[T]{forth: func(p pass, out, _ []T) {
		clear(out)
		for i := 0; p.training && i < len(out); i++ {
			out[i] = T(source.pointer.NormFloat64())
		}
	}}
}

type batchNormSettings struct {
	shape          elementwise.Channels
	mean, variance *tensor.Dense
	gain, bias     int // their places among the inputs, or 0
}

// BatchNorm normalises each channel, and in training updates the running mean and variance. gain and bias may be nil.
func BatchNorm(x, gain, bias *gorgonia.Node, mean, variance *tensor.Dense, mode Mode) (*gorgonia.Node, error) {
	inputs := gorgonia.Nodes{x}
	s := batchNormSettings{channels(x.Shape()), mean, variance, addOptional(&inputs, gain), addOptional(&inputs, bias)}
	return define("BatchNorm", s, newBatchNorm[float32], newBatchNorm[float64]).
		with(traits{mode: mode, statistics: []*tensor.Dense{mean, variance}}).apply(x.Shape(), inputs...)
}

type batchNorm[T simd.Float] struct {
	batchNormSettings
	norm *elementwise.BatchNorm[T]
}

func newBatchNorm[T simd.Float](s batchNormSettings) function[T] {
	return batchNorm[T]{s, &elementwise.BatchNorm[T]{Shape: s.shape, Mean: dense.Floats[T](s.mean), Variance: dense.Floats[T](s.variance)}}
}

func (b batchNorm[T]) forward(p pass, in [][]T, out []T) {
	b.norm.Forward(out, in[0], optional(in, b.gain), optional(in, b.bias), p.training)
}

func (b batchNorm[T]) backward(in [][]T, upstream []T, grads [][]T) {
	b.norm.Backward(grads[0], optional(grads, b.gain), optional(grads, b.bias), in[0], optional(in, b.gain), upstream)
}

type lrnSettings struct {
	shape             elementwise.Channels
	radius            int
	bias, alpha, beta float64
}

// LRN is local response normalisation.
func LRN(x *gorgonia.Node, radius int, bias, alpha, beta float64) (*gorgonia.Node, error) {
	s := lrnSettings{channels(x.Shape()), radius, bias, alpha, beta}
	return define("LRN", s, newLRN[float32], newLRN[float64]).apply(x.Shape(), x)
}

func newLRN[T simd.Float](s lrnSettings) function[T] {
	norm := &elementwise.LRN[T]{Shape: s.shape, Radius: s.radius, Bias: s.bias, Alpha: s.alpha, Beta: s.beta}
	return unary[T]{func(_ pass, out, x []T) { norm.Forward(out, x) }, norm.Backward}
}

type poolSettings struct {
	images compute.Images
	size   int
}

// MaxPool takes the largest value of each size × size square.
func MaxPool(x *gorgonia.Node, size int) (*gorgonia.Node, error) {
	s := poolSettings{images(x.Shape()), size}
	result := tensor.Shape{s.images.Count, s.images.Channels, s.images.Height / size, s.images.Width / size}
	return define("MaxPool", s, newPool[float32], newPool[float64]).apply(result, x)
}

func newPool[T simd.Float](s poolSettings) function[T] {
	var pool interface {
		Forward(dst, x []T)
		Backward(grad, upstream []T)
	} = &conv.MaxPool[T]{Images: s.images, Size: s.size}
	if s.size == 2 {
		pool = &conv.SquarePool[T]{Images: s.images}
	}
	return unary[T]{
		func(_ pass, out, x []T) { pool.Forward(out, x) },
		func(grad, _, upstream []T) { pool.Backward(grad, upstream) },
	}
}
