package ops

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An Operand is a *gorgonia.Node or a *tensor.Dense. An op takes only its shape and dtype.
type Operand interface {
	Shape() tensor.Shape
	Dtype() tensor.Dtype
}

// Gram returns the op for the matrix of k between each row of x and each row of y.
//
//	x (n, d), y (m, d) → (n, m)
func Gram(k kernel.Kernel, x, y Operand) (gorgonia.Op, error) {
	c := check("Gram")
	pairs := c.Gram(k, x, y)
	if pairwise, ok := k.(kernel.Pairwise); ok && c.Err == nil {
		return op.Between(pairwise, x, y, 0), nil
	}
	return fused(c, pairs)
}

// Expand returns the op for K(x, centers)·alpha.
//
//	x (n, d), centers (m, d), alpha (m, p) → (n, p)
func Expand(k kernel.Kernel, x, centers, alpha Operand) (gorgonia.Op, error) {
	c := check("Expand")
	return fused(c, c.Expand(k, x, centers, alpha))
}

// RFF returns the op for the random Fourier features √(2/q)·cos(x·omega + phase).
//
//	x (n, d), omega (d, q), phase (q) → (n, q)
func RFF(x, omega, phase Operand) (gorgonia.Op, error) {
	c := check("RFF")
	return fused(c, c.RFF(x, omega, phase))
}

// RFFExpand returns the op for RFF(x, omega, phase)·weights.
//
//	x (n, d), omega (d, q), phase (q), weights (q, p) → (n, p)
func RFFExpand(x, omega, phase, weights Operand) (gorgonia.Op, error) {
	c := check("RFFExpand")
	return fused(c, c.RFFExpand(x, omega, phase, weights))
}

// Conv2d returns the op for k(patch, filter) at every position. The window's arguments are those of gorgonia.Conv2d.
//
//	image (n, c, h, w), filters (out, c, kernelShape[0], kernelShape[1]) → (n, out, h′, w′)
func Conv2d(k kernel.Kernel, image, filters Operand, kernelShape tensor.Shape, pad, stride, dilation []int) (gorgonia.Op, error) {
	c := check("Conv2d")
	return fused(c, c.Conv2d(k, image, filters, kernelShape, pad, stride, dilation))
}

// RFFConv2d returns the op for RFF(patch, omega, phase)·weights at every position. A patch is flattened as C, H, W.
//
//	image (n, c, h, w), omega (c·kernelShape[0]·kernelShape[1], q), phase (q), weights (q, out) → (n, out, h′, w′)
func RFFConv2d(image, omega, phase, weights Operand, kernelShape tensor.Shape, pad, stride, dilation []int) (gorgonia.Op, error) {
	c := check("RFFConv2d")
	return fused(c, c.RFFConv2d(image, omega, phase, weights, kernelShape, pad, stride, dilation))
}

func check(function string) *op.Checker { return &op.Checker{Function: "ops." + function} }

func fused(c *op.Checker, pairs op.Pairs) (gorgonia.Op, error) {
	c.Require(pairs.Kernel == nil || c.Err != nil || kernel.Fused(pairs.Kernel), func() error {
		return errors.Errorf("a %T is no function of r² alone or of x·y alone, so it takes several ops: use nodes.%s",
			pairs.Kernel, pairs.Name)
	})
	if c.Err != nil {
		return nil, errors.Wrap(c.Err, c.Function)
	}
	return pairs.Op(), nil
}
