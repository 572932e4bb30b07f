package nodes

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// These functions treat a signal (n, channels, length) as an image that is one pixel high.

// Conv1d is [Conv2d] along one axis.
//
//	x (n, c, length), filters (out, c, size) → (n, out, length′)
func Conv1d(k kernel.Kernel, x, filters *gorgonia.Node, pad, stride, dilation int) (*gorgonia.Node, error) {
	c := check("Conv1d")
	c.Kernel(k)
	signal, bank := c.Operand("x", x, 3), c.Operand("filters", filters, 3)
	c.Same("x has %d channels", signal[1], "filters has %d", bank[1])
	return asImage(c, x, bank[2], pad, stride, dilation, func(image *gorgonia.Node, w Window) (*gorgonia.Node, error) {
		filters, err := op.Reshape(filters, bank[0], bank[1], 1, bank[2])
		if err != nil {
			return nil, err
		}
		return Conv2d(k, image, filters, w.Size[:], w.Pad[:], w.Stride[:], w.Dilation[:])
	})
}

// RFFConv1d is [RFFConv2d] along one axis.
//
//	x (n, c, length), omega (c·size, q), phase (q), weights (q, out) → (n, out, length′)
func RFFConv1d(x, omega, phase, weights *gorgonia.Node, size, pad, stride, dilation int) (*gorgonia.Node, error) {
	c := check("RFFConv1d")
	return asImage(c, x, size, pad, stride, dilation, func(image *gorgonia.Node, w Window) (*gorgonia.Node, error) {
		if pairs := c.RFFConv2d(image, omega, phase, weights, w.Size[:], w.Pad[:], w.Stride[:], w.Dilation[:]); c.Err == nil {
			return pairs.Apply()
		}
		return nil, c.Err
	})
}

// MaxPool1d takes the largest value of each window along the last axis.
//
//	x (n, c, length) → (n, c, length′)
func MaxPool1d(x *gorgonia.Node, size, stride int) (*gorgonia.Node, error) {
	return pool1d("MaxPool1d", op.KindMaxPool, x, size, stride)
}

// AveragePool1d is [MaxPool1d] with the mean of each window.
func AveragePool1d(x *gorgonia.Node, size, stride int) (*gorgonia.Node, error) {
	return pool1d("AveragePool1d", op.KindAveragePool, x, size, stride)
}

func pool1d(name, kind string, x *gorgonia.Node, size, stride int) (*gorgonia.Node, error) {
	return asImage(check(name), x, size, 0, stride, 1, func(image *gorgonia.Node, w Window) (*gorgonia.Node, error) {
		return op.Pool(kind, image.Shape(), w.Size, w.Pad, w.Stride).Apply(image)
	})
}

// asImage checks a window along a signal, and applies a function of an image and its window.
func asImage(
	c *op.Checker, x *gorgonia.Node, size, pad, stride, dilation int, f func(*gorgonia.Node, Window) (*gorgonia.Node, error),
) (*gorgonia.Node, error) {
	shape := c.Operand("x", x, 3)
	c.Require(min(size, pad+1, stride, dilation) >= 1, func() error {
		return errors.Errorf("the size (%d), stride (%d) and dilation (%d) must be at least 1, and pad (%d) at least 0", size, stride, dilation, pad)
	})
	c.Require((size-1)*dilation < shape[2]+2*pad, func() error {
		return errors.Errorf("the window spans %d steps, but x has %d with its padding", (size-1)*dilation+1, shape[2]+2*pad)
	})
	return c.Then(func() (*gorgonia.Node, error) {
		image, err := op.Reshape(x, shape[0], shape[1], 1, shape[2])
		if err == nil {
			image, err = f(image, Window{[2]int{1, size}, [2]int{0, pad}, [2]int{1, stride}, [2]int{1, dilation}})
		}
		if err != nil {
			return nil, err
		}
		return op.Reshape(image, slices.Delete(image.Shape(), 2, 3)...)
	})
}
