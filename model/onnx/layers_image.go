package onnx

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
)

// A convolution is exported as a layer on rows, each of which is a patch.
// ONNX's Conv would serve only the inner products, and ONNX Runtime has it only for floats.

func exportConv(l layer, x value) (value, error) {
	p := l.compare(l.patches(x, *l.Windows["window"]), l.tensor("filters"))
	if l.tensor("bias") != nil {
		p.bias = l.stored("bias")
	}
	gram, err := p.gram(*l.Kernels["kernel"])
	return l.images(gram), err
}

func exportHomogeneousConv(l layer, x value) (value, error) {
	p := l.compare(l.patches(x, *l.Windows["window"]), l.tensor("filters"))
	lengths := l.op("Sqrt", l.plus(l.reduce("ReduceMean", l.op("Mul", p.x, p.x)), conv.LengthFloor))
	shifted := l.op("Add", p.innerProducts(), lengths)
	return l.images(l.op("Div", l.op("Mul", shifted, shifted), lengths)), nil
}

func exportDecorrelate(l layer, x value) (value, error) {
	filters := l.tensor("filters")
	gram, err := l.compare(l.patches(x, nodes.Same(filters.Shape()[2])), filters).gram(kernel.Linear{})
	return l.images(gram), err
}

func exportFourierConv(l layer, x value) (value, error) {
	return l.images(l.fourier(l.patches(x, *l.Windows["window"]))), nil
}

func exportMaxPool(l layer, x value) (value, error) {
	size := *l.Ints["size"]
	return l.node("", "MaxPool", []value{x},
		intsAttribute("kernel_shape", size, size), intsAttribute("strides", size, size)), nil
}

func exportAveragePool(l layer, x value) (value, error) {
	shape := dense.Batch(1, l.in)
	return l.pool(x, op.PoolSquares(op.KindAveragePool, shape, *l.Ints["size"]), shape), nil
}

func exportGlobalPool(l layer, x value) (value, error) {
	return l.reduce("ReduceMean", l.reshape(x, l.in[1]*l.in[2])), nil
}

// withMirrorImages puts each image's mirror image after it.
func (g *graph) withMirrorImages(images value, shape []int) value {
	backwards := dense.Indices(shape[2])
	slices.Reverse(backwards)
	images = g.reshape(images, shape...)
	mirrored := g.node("", "Gather", []value{images, g.list(backwards...)}, intAttribute("axis", 3))
	return g.reshape(g.concat([]value{images, mirrored}), shape...)
}

// patches returns a row for each position of the window in each image, flattened as C, H, W.
func (l layer) patches(images value, w nodes.Window) value {
	// With the channels last, Gather copies a whole pixel at a time.
	x := l.op("Pad", l.transpose(images, 0, 2, 3, 1), l.list(0, w.Pad[0], w.Pad[1], 0, 0, w.Pad[0], w.Pad[1], 0))
	for _, axis := range []int{1, 0} {
		x = l.windows(x, 1+axis, l.out[1+axis], w.Size[axis], cmp.Or(w.Stride[axis], 1), cmp.Or(w.Dilation[axis], 1))
	}
	// The axes are now: image, row, tap down, column, tap across, channel.
	return l.reshape(l.transpose(x, 0, 1, 3, 5, 2, 4), l.in[0]*w.Size[0]*w.Size[1])
}

// windows replaces an axis with two: the positions of a window along it, and the window's taps.
func (g *graph) windows(x value, axis, positions, size, stride, dilation int) value {
	var pixels []int
	for position := range positions {
		for tap := range size {
			pixels = append(pixels, position*stride+tap*dilation)
		}
	}
	return g.node("", "Gather", []value{x, g.indices(pixels, positions, size)}, intAttribute("axis", axis))
}

// images turns a row of outputs for each patch back into images.
func (l layer) images(rows value) value {
	return l.transpose(l.reshape(rows, l.out[1], l.out[2], l.out[0]), 0, 3, 1, 2)
}
