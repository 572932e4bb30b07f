package ops

import (
	"fmt"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A unary function has one input, whose gradient is wanted whenever its backward pass runs on the tape machine.
type unary[T compute.Float] struct {
	forth func(op *Op, out, x []T)
	back  func(grad, x, upstream []T)
}

func (u unary[T]) forward(op *Op, in [][]T, out []T) { u.forth(op, out, in[0]) }

func (u unary[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		u.back(grads[0], in[0], upstream)
	}
}

// ReLU returns max(x, 0).
func ReLU(x *gorgonia.Node) (*gorgonia.Node, error) {
	return definition[struct{}]{name: "ReLU", single: newReLU[float32], double: newReLU[float64]}.apply(x.Shape(), x)
}

func newReLU[T compute.Float](struct{}) function[T] {
	return unary[T]{
		func(_ *Op, out, x []T) { compute.Gate(out, x, x) },
		func(grad, x, upstream []T) { compute.Gate(grad, upstream, x) },
	}
}

// Unskew is the Yeo-Johnson transform, with a fixed power for each channel.
func Unskew(x, powers *gorgonia.Node) (*gorgonia.Node, error) {
	return definition[compute.Channels]{
		name: "Unskew", settings: channels(x.Shape()), single: newUnskew[float32], double: newUnskew[float64], targets: 1,
	}.apply(x.Shape(), x, powers)
}

type unskew[T compute.Float] struct{ shape compute.Channels }

func newUnskew[T compute.Float](shape compute.Channels) function[T] { return unskew[T]{shape} }

func (u unskew[T]) forward(_ *Op, in [][]T, out []T) { compute.Unskew(out, in[0], in[1], nil, u.shape) }

func (u unskew[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		compute.Unskew(grads[0], in[0], in[1], upstream, u.shape)
	}
}

type dropoutSettings struct {
	rate   float64
	size   int
	source *rand.PCG
}

// Dropout zeroes elements at the given rate, drawn from source, and scales up the rest.
func Dropout(x *gorgonia.Node, rate float64, source *rand.PCG) (*gorgonia.Node, error) {
	s := dropoutSettings{rate, dense.Size(x.Shape()), source}
	return definition[dropoutSettings]{name: fmt.Sprintf("Dropout(%v)", rate), settings: s, single: newDropout[float32], double: newDropout[float64]}.apply(x.Shape(), x)
}

func newDropout[T compute.Float](s dropoutSettings) function[T] {
	mask, masked := make([]T, s.size), false
	pass := func(dst, src []T) {
		if masked {
			compute.Multiply(dst, src, mask)
		} else {
			copy(dst, src)
		}
	}
	return unary[T]{
		func(op *Op, out, x []T) {
			if masked = op.training; masked {
				compute.DrawMask(mask, s.rate, s.source)
			}
			pass(out, x)
		},
		func(grad, _, upstream []T) { pass(grad, upstream) },
	}
}

type batchNormSettings struct {
	shape          compute.Channels
	mean, variance *tensor.Dense
}

// BatchNorm normalises each channel, and in training updates the running mean and variance.
func BatchNorm(x *gorgonia.Node, mean, variance *tensor.Dense, mode Mode) (*gorgonia.Node, error) {
	s := batchNormSettings{channels(x.Shape()), mean, variance}
	return definition[batchNormSettings]{
		name: "BatchNorm", settings: s, single: newBatchNorm[float32], double: newBatchNorm[float64],
		mode: mode, statistics: []*tensor.Dense{mean, variance},
	}.apply(x.Shape(), x)
}

func newBatchNorm[T compute.Float](s batchNormSettings) function[T] {
	norm := &compute.BatchNorm[T]{Shape: s.shape, Mean: dense.Floats[T](s.mean), Variance: dense.Floats[T](s.variance)}
	return unary[T]{func(op *Op, out, x []T) { norm.Forward(out, x, op.training) }, norm.Backward}
}

type lrnSettings struct {
	shape             compute.Channels
	radius            int
	bias, alpha, beta float64
}

// LRN is local response normalisation.
func LRN(x *gorgonia.Node, radius int, bias, alpha, beta float64) (*gorgonia.Node, error) {
	s := lrnSettings{channels(x.Shape()), radius, bias, alpha, beta}
	return definition[lrnSettings]{name: "LRN", settings: s, single: newLRN[float32], double: newLRN[float64]}.apply(x.Shape(), x)
}

func newLRN[T compute.Float](s lrnSettings) function[T] {
	norm := &compute.LRN[T]{Shape: s.shape, Radius: s.radius, Bias: s.bias, Alpha: s.alpha, Beta: s.beta}
	return unary[T]{func(_ *Op, out, x []T) { norm.Forward(out, x) }, norm.Backward}
}

type poolSettings struct {
	images compute.Images
	size   int
}

// MaxPool takes the largest value of each size × size square.
func MaxPool(x *gorgonia.Node, size int) (*gorgonia.Node, error) {
	s := poolSettings{images(x.Shape()), size}
	result := tensor.Shape{s.images.Count, s.images.Channels, s.images.Height / size, s.images.Width / size}
	return definition[poolSettings]{name: "MaxPool", settings: s, single: newPool[float32], double: newPool[float64]}.apply(result, x)
}

func newPool[T compute.Float](s poolSettings) function[T] {
	pool := &compute.MaxPool[T]{Images: s.images, Size: s.size}
	return unary[T]{
		func(_ *Op, out, x []T) { pool.Forward(out, x) },
		func(grad, _, upstream []T) { pool.Backward(grad, upstream) },
	}
}
