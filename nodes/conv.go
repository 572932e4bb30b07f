package nodes

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Conv2d returns k(patch, filter) for every zero-padded patch and every filter. The other arguments are those of
// gorgonia.Conv2d, which kernel.Linear reproduces. A nil pad is none, and a nil stride or dilation is 1.
//
//	image (n, c, h, w), filters (out, c, kernelShape[0], kernelShape[1]) → (n, out, h′, w′)
func Conv2d(k kernel.Kernel, image, filters *gorgonia.Node, kernelShape tensor.Shape, pad, stride, dilation []int) (*gorgonia.Node, error) {
	return scopeOf(image).convolve(&k, image, filters, nil, nil, kernelShape, pad, stride, dilation)
}

// convolve is Conv2d with an optional bias on each filter's inner product, and optional pooling.
func (s *Scope) convolve(
	k *kernel.Kernel, image, filters, bias *gorgonia.Node, pool *pooling, size, pad, stride, dilation []int,
) (*gorgonia.Node, error) {
	c := check("Conv2d")
	pairs := c.Conv2d(*k, image, filters, size, pad, stride, dilation)
	pairs.Holder = k
	if bias != nil {
		c.Same("there are %d filters", c.Operand("filters", filters, 4)[0], "%d biases", c.Operand("bias", bias, 1)[0])
		pairs.Phase = bias
	}
	if kernel.Fused(*k) {
		return c.Then(func() (*gorgonia.Node, error) { return pool.fuse(pairs).Apply() })
	}
	return c.Then(func() (*gorgonia.Node, error) {
		bank, err := op.Flatten(filters)
		if err != nil {
			return nil, err
		}
		return overPatches(image, pairs.Window, func(patches *gorgonia.Node) (*gorgonia.Node, error) {
			return s.evaluate(k, patches, bank, pairing{})
		})
	})
}

// overPatches applies a function of a matrix to the patches of some images, which it stores as rows.
func overPatches(image *gorgonia.Node, w compute.Window, f func(rows *gorgonia.Node) (*gorgonia.Node, error)) (*gorgonia.Node, error) {
	patches, err := gorgonia.ApplyOp(op.Patches(image, w), image)
	if err != nil {
		return nil, err
	}
	out, err := f(patches)
	if err != nil {
		return nil, err
	}
	shape := image.Shape()
	if out, err = op.Reshape(out, shape[0], w.Positions(0, shape[2]), w.Positions(1, shape[3]), out.Shape()[1]); err != nil {
		return nil, err
	}
	return op.Primitive(op.KindTranspose, 0, 3, 1, 2).Apply(out)
}

// RFFConv2d returns RFF(patch, omega, phase)·weights for every zero-padded patch, flattened as C, H, W.
// Neither the patches nor their features are stored whole. The window's arguments are as in [Conv2d].
//
//	image (n, c, h, w), omega (c·kernelShape[0]·kernelShape[1], q), phase (q), weights (q, out) → (n, out, h′, w′)
func RFFConv2d(image, omega, phase, weights *gorgonia.Node, kernelShape tensor.Shape, pad, stride, dilation []int) (*gorgonia.Node, error) {
	c := check("RFFConv2d")
	return c.Then(c.RFFConv2d(image, omega, phase, weights, kernelShape, pad, stride, dilation).Apply)
}
