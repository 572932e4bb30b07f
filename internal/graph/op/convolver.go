package op

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

type convolverSettings struct {
	conv.Convolution
	kernel keyedKernel
}

// convolution is meaningful only for images.
func (p Pairs) convolution() conv.Convolution {
	return conv.Convolution{
		Images: images(p.X.Shape()), Window: p.Window, Outputs: p.Centers.Shape()[0],
		Homogeneous: p.Homogeneous, Pooled: p.Pooled,
	}
}

// suitsConvolver reports whether a [conv.Convolver] computes the op, in place of a [compute.Pairs].
func (p Pairs) suitsConvolver() bool {
	if p.Homogeneous {
		return true
	}
	if p.Kernel == nil || p.Kernel.Radial() || p.X.Shape().Dims() != 4 {
		return false
	}
	shape := p.convolution()
	return shape.Tiled() || shape.Slides()
}

// CanPool reports whether Pooled may be set.
func (p Pairs) CanPool() bool {
	p.Pooled = true
	result := p.convolution().Result(1)
	return p.suitsConvolver() && result.Height > 0 && result.Width > 0
}

func newConvolver[T simd.Float](_ []tensor.Shape, s convolverSettings) function[T] {
	c := conv.NewConvolver(s.Convolution, compute.KernelMap[T](s.kernel.Kernel))
	var hasFilters, expectsBackward bool
	forward := func(now pass, in [][]T, out []T) {
		if !hasFilters || now.constants == nil {
			c.SetFilters(in[1])
		}
		hasFilters, expectsBackward = true, now.backwardFollows
		c.Forward(out, in[0], in[phaseInput], now.backwardFollows)
	}
	return function[T]{forward, func(in [][]T, upstream []T, grads [][]T) {
		if !expectsBackward { // the Lisp machine gives no notice of its first backward pass
			forward(pass{backwardFollows: true}, in, make([]T, len(upstream)))
		}
		c.Backward(conv.Grads[T]{X: grads[0], Filters: grads[1], Bias: grads[phaseInput]}, in[0], upstream)
	}}
}
