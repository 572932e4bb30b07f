package nodes

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Conv2d returns k(patch, filter) for every zero-padded patch and every filter. The other arguments are those of
// gorgonia.Conv2d, which kernel.Linear reproduces. A nil pad is none, and a nil stride or dilation is 1.
//
//	image (n, c, h, w), filters (out, c, kernelShape[0], kernelShape[1]) → (n, out, h′, w′)
func Conv2d(k kernel.Kernel, image, filters *gorgonia.Node, kernelShape tensor.Shape, pad, stride, dilation []int) (*gorgonia.Node, error) {
	return convolve(k, image, filters, nil, kernelShape, pad, stride, dilation)
}

// convolve is Conv2d with an optional bias on each filter's inner product.
func convolve(k kernel.Kernel, image, filters, bias *gorgonia.Node, kernelShape tensor.Shape, pad, stride, dilation []int) (*gorgonia.Node, error) {
	c := check("Conv2d")
	c.kernel(k)
	images, bank := c.node("image", image, 4), c.node("filters", filters, 4)
	window := c.window(images, kernelShape, pad, stride, dilation)
	c.same("image has %d channels", images[1], "filters has %d", bank[1])
	c.require(slices.Equal(bank[2:], kernelShape), func() error {
		return errors.Errorf("filters are %d×%d but kernelShape is %v", bank[2], bank[3], kernelShape)
	})
	if bias != nil {
		c.same("there are %d filters", bank[0], "%d biases", c.node("bias", bias, 1)[0])
	}
	return c.then(ops.Pairs{Name: c.function, Kernel: k, Window: window, X: image, Centers: filters, Phase: bias}.Apply)
}

// RFFConv2d returns RFF(patch, omega, phase)·weights for every zero-padded patch, flattened as C, H, W.
// Neither the patches nor their features are stored whole. The window's arguments are as in [Conv2d].
//
//	image (n, c, h, w), omega (c·kernelShape[0]·kernelShape[1], q), phase (q), weights (q, out) → (n, out, h′, w′)
func RFFConv2d(image, omega, phase, weights *gorgonia.Node, kernelShape tensor.Shape, pad, stride, dilation []int) (*gorgonia.Node, error) {
	c := check("RFFConv2d")
	images := c.node("image", image, 4)
	window := c.window(images, kernelShape, pad, stride, dilation)
	count := c.features("a patch (channels × window) has %d values", images[1]*window.Size[0]*window.Size[1], omega, phase)
	c.same("omega has %d columns", count, "weights has %d rows", c.node("weights", weights, 2)[0])
	return c.then(ops.Pairs{Name: c.function, Window: window, X: image, Centers: omega, Phase: phase, Weights: weights}.Apply)
}

func (c *checker) window(images, size, pad, stride, dilation []int) compute.Window {
	pair := func(name string, values []int, least int, optional bool) [2]int {
		if values == nil && optional {
			return [2]int{least, least}
		}
		c.require(len(values) == 2 && slices.Min(values) >= least, func() error {
			return errors.Errorf("%s is %v, but must be two numbers of at least %d", name, values, least)
		})
		return [2]int(append(slices.Clone(values), 1, 1))
	}
	w := compute.Window{
		Size: pair("kernelShape", size, 1, false), Pad: pair("pad", pad, 0, true),
		Stride: pair("stride", stride, 1, true), Dilation: pair("dilation", dilation, 1, true),
	}
	height, width := images[2]+2*w.Pad[0], images[3]+2*w.Pad[1]
	c.require(w.Reach(0) <= height && w.Reach(1) <= width, func() error {
		return errors.Errorf("the window spans %d×%d, which is larger than the padded image, %d×%d", w.Reach(0), w.Reach(1), height, width)
	})
	return w
}
