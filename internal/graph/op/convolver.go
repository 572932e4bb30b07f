package op

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

type convolverSettings struct {
	conv.Convolution
	kernel keyedKernel
	bias   int // its place among the inputs, or 0
}

// convolution is meaningful only for images.
func (p Pairs) convolution() conv.Convolution {
	return conv.Convolution{
		Images: images(p.X.Shape()), Window: p.Window, Outputs: p.Centers.Shape()[0],
		Homogeneous: p.Homogeneous, Pooled: p.Pooled,
	}
}

// suitsConvolver reports whether a [conv.Convolver] computes the op under k, in place of a [compute.Pairs].
func (p Pairs) suitsConvolver(k kernel.Kernel) bool {
	if p.Homogeneous {
		return true
	}
	if k == nil || k.Radial() || p.X.Shape().Dims() != 4 {
		return false
	}
	shape := p.convolution()
	return shape.Tiled() || shape.Slides()
}

// CanPool reports whether Pooled may be set.
func (p Pairs) CanPool() bool {
	p.Pooled = true
	result := p.convolution().Result(1)
	return p.suitsConvolver(p.Kernel) && result.Height > 0 && result.Width > 0
}

type convolver[T simd.Float] struct {
	*conv.Convolver[T]
	bias            int
	hasFilters      bool
	expectsBackward bool
}

func newConvolver[T simd.Float](s convolverSettings) function[T] {
	return &convolver[T]{Convolver: conv.NewConvolver(s.Convolution, compute.KernelMap[T](s.kernel.Kernel)), bias: s.bias}
}

func (c *convolver[T]) forward(now pass, in [][]T, out []T) {
	if c.Map.Radial() { // SetKernel has brought it
		panic(failure{errors.New("it was built for a kernel of inner products, and cannot take a radial one")})
	}
	if !c.hasFilters || now.constants == nil {
		c.SetFilters(in[1])
	}
	c.hasFilters, c.expectsBackward = true, now.backwardFollows
	c.Forward(out, in[0], optional(in, c.bias), now.backwardFollows)
}

func (c *convolver[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if !c.expectsBackward { // the Lisp machine gives no notice of its first backward pass
		c.forward(pass{backwardFollows: true}, in, make([]T, len(upstream)))
	}
	c.Backward(conv.ConvolutionGrads[T]{X: grads[0], Filters: grads[1], Bias: optional(grads, c.bias)}, in[0], upstream)
}
