package op

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/kernel"
)

// These methods check the arguments of the functions of the same names in packages ops and nodes.

// Gram checks x (n, d) and y (m, d).
func (c *Checker) Gram(k kernel.Kernel, x, y Operand) Pairs {
	c.Kernel(k)
	c.Same("x has %d columns", c.Operand("x", x, 2)[1], "y has %d", c.Operand("y", y, 2)[1])
	return Pairs{Name: "Gram", Kernel: k, X: x, Centers: y}
}

// Expand checks x (n, d), centers (m, d) and alpha (m, p).
func (c *Checker) Expand(k kernel.Kernel, x, centers, alpha Operand) Pairs {
	c.Kernel(k)
	rows, points := c.Operand("x", x, 2), c.Operand("centers", centers, 2)
	c.Same("x has %d columns", rows[1], "centers has %d", points[1])
	c.Same("centers has %d rows", points[0], "alpha has %d", c.Operand("alpha", alpha, 2)[0])
	return Pairs{Name: "Expand", Kernel: k, X: x, Centers: centers, Weights: alpha}
}

// RFF checks x (n, d), omega (d, q) and phase (q).
func (c *Checker) RFF(x, omega, phase Operand) Pairs {
	c.features("x has %d columns", c.Operand("x", x, 2)[1], omega, phase)
	return Pairs{Name: "RFF", X: x, Centers: omega, Phase: phase}
}

// RFFExpand checks weights (q, p) too.
func (c *Checker) RFFExpand(x, omega, phase, weights Operand) Pairs {
	count := c.features("x has %d columns", c.Operand("x", x, 2)[1], omega, phase)
	c.Same("omega has %d columns", count, "weights has %d rows", c.Operand("weights", weights, 2)[0])
	return Pairs{Name: "RFFExpand", X: x, Centers: omega, Phase: phase, Weights: weights}
}

// Conv2d checks image (n, c, h, w) and filters (out, c, size[0], size[1]).
func (c *Checker) Conv2d(k kernel.Kernel, image, filters Operand, size, pad, stride, dilation []int) Pairs {
	c.Kernel(k)
	images, bank := c.Operand("image", image, 4), c.Operand("filters", filters, 4)
	window := c.Window(images, size, pad, stride, dilation)
	c.Same("image has %d channels", images[1], "filters has %d", bank[1])
	c.Require(slices.Equal(bank[2:], size), func() error {
		return errors.Errorf("filters are %d×%d but kernelShape is %v", bank[2], bank[3], window.Size)
	})
	return Pairs{Name: "Conv2d", Kernel: k, Window: window, X: image, Centers: filters}
}

// RFFConv2d checks image (n, c, h, w), omega (c·size[0]·size[1], q), phase (q) and weights (q, out).
func (c *Checker) RFFConv2d(image, omega, phase, weights Operand, size, pad, stride, dilation []int) Pairs {
	images := c.Operand("image", image, 4)
	window := c.Window(images, size, pad, stride, dilation)
	count := c.features("a patch (channels × window) has %d values", images[1]*window.Size[0]*window.Size[1], omega, phase)
	c.Same("omega has %d columns", count, "weights has %d rows", c.Operand("weights", weights, 2)[0])
	return Pairs{Name: "RFFConv2d", Window: window, X: image, Centers: omega, Phase: phase, Weights: weights}
}

// features checks omega and phase against the length of a row, and returns the number of features.
func (c *Checker) features(phrase string, dims int, omega, phase Operand) int {
	shape := c.Operand("omega", omega, 2)
	c.Same(phrase, dims, "omega has %d rows", shape[0])
	c.Same("omega has %d columns", shape[1], "phase has %d elements", c.Operand("phase", phase, 1)[0])
	return shape[1]
}
