package term

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// One call of Gorgonia's can be several nodes. These functions make a term, and see in it the last node of such a call.

// function takes the logarithm of a softmax from its input, where a small share has not yet been rounded to 0.
func function(name string, x *Term) *Term {
	if softmax := x.Viewed(); name == "ln" && softmax.Kind == op.KindSoftmax {
		return Apply(op.Primitive(op.KindLogSoftmax, softmax.Ints...), softmax.Args...)
	}
	if name == "square" {
		return Do(op.KindMultiply, x, x)
	}
	return Do(name, x)
}

// pairwise returns a function of two terms, of which neither is repeated in memory.
func pairwise(kind string, shape tensor.Shape, a, b *Term) *Term {
	operand := func(t *Term) *Term {
		if t.Size() == 1 {
			return t.View(ones(len(shape))...)
		}
		if t = t.View(shape...); t.Kind == op.KindBroadcast {
			return t.Args[0]
		}
		return t
	}
	t := Do(kind, operand(a), operand(b))
	if x, ok := t.gated("at_least"); ok {
		t = Apply(op.Rectifier(0), x)
	} else if leak, ok := t.leak(); ok {
		t = Apply(op.Rectifier(leak), t.Args[0].Args[0])
	}
	return broadcast(t, shape)
}

// gated recognises x ⊙ (x compared with 0), of which gorgonia.Rectify and LeakyRelu are made.
func (t *Term) gated(comparison string) (x *Term, ok bool) {
	if t.Kind != op.KindMultiply || t.Args[1].Kind != comparison {
		return nil, false
	}
	threshold, ok := t.Args[1].Args[1].number()
	return t.Args[0], ok && threshold == 0 && t.Args[1].Args[0] == t.Args[0]
}

// leak recognises gorgonia.LeakyRelu, and returns its slope below 0.
func (t *Term) leak() (slope float64, ok bool) {
	if t.Kind != op.KindAdd || t.Args[0].Kind != op.KindRectify || t.Args[0].Numbers[0] != 0 || t.Args[1].Kind != op.KindMultiply {
		return 0, false
	}
	x, gated := t.Args[1].Args[0].gated("less")
	slope, constant := t.Args[1].Args[1].number()
	return slope, gated && constant && x == t.Args[0].Args[0]
}

// number returns the value of a scalar constant.
func (t *Term) number() (float64, bool) {
	if t = t.Viewed(); t.Kind == KindLeaf && !t.Variable() {
		switch v := t.Value().(type) {
		case *gorgonia.F32:
			return float64(*v), true
		case *gorgonia.F64:
			return float64(*v), true
		}
	}
	return 0, false
}

func broadcast(x *Term, shape []int) *Term {
	if slices.Equal(x.shape, shape) {
		return x
	}
	if x.Kind == op.KindBroadcast {
		x = x.Args[0]
	}
	return Apply(op.Primitive(op.KindBroadcast, shape...), x)
}

// repeat broadcasts x so many times along some of its axes of length 1.
func repeat(x *Term, times int, axes ...int) *Term {
	shape := slices.Clone(x.shape)
	for _, axis := range axes {
		shape[axis] = times
	}
	return broadcast(x, shape)
}

// transpose recognises gorgonia.Conv2d, which multiplies rows of patches by the filters and then puts the channels second.
func transpose(x *Term, axes ...int) *Term {
	if slices.IsSorted(axes) {
		return x
	}
	if t := x.Viewed(); slices.Equal(axes, []int{0, 3, 1, 2}) && t.Kind == op.KindMatMul &&
		slices.Equal(t.Ints, []int{0, 1}) && t.Args[0].Kind == op.KindPatches {
		image, window := t.Args[0].Args[0], t.Args[0].Op.Window()
		filters := t.Args[1].View(t.shape[1], image.shape[1], window.Size[0], window.Size[1])
		if conv := Convolve(image, filters, window); slices.Equal(conv.shape, dense.Pick(x.shape, axes)) {
			return conv
		}
	}
	return Apply(op.Primitive(op.KindTranspose, axes...), x)
}

// Convolve returns the ordinary convolution.
func Convolve(image, filters *Term, w compute.Window) *Term {
	return OfPairs(op.Pairs{Name: "Conv2d", Kernel: kernel.Linear{}, Window: w}, image, filters, nil, nil)
}

// OfPairs returns a kernel op of the rows, the centres, the phase and the weights. The last two may be nil.
func OfPairs(p op.Pairs, args ...*Term) *Term { return Of(p.Of(op.Operands(args)...).Op(), args...) }

// product returns one of Gorgonia's, which has the given sign, as a product of matrices.
func product(sign string, a, b *Term, transposeA, transposeB bool) *Term {
	switch {
	case sign == "⋅":
		a, b, transposeA, transposeB = a.View(1, a.Size()), b.View(b.Size(), 1), false, false
	case sign == "⊗":
		a, b, transposeA, transposeB = a.View(a.Size(), 1), b.View(1, b.Size()), false, false
	case len(b.shape) == 1:
		b, transposeB = b.View(b.Size(), 1), false
	}
	args, flags := []*Term{a, b}, make([]int, 2)
	for i, transposed := range []bool{transposeA, transposeB} {
		if args[i].Kind == op.KindTranspose && len(args[i].shape) == 2 {
			args[i], transposed = args[i].Args[0], !transposed
		}
		if transposed {
			flags[i] = 1
		}
	}
	return Apply(op.Primitive(op.KindMatMul, flags...), args...)
}

// contraction is gorgonia.Tensordot.
func contraction(a, b *Term, aAxes, bAxes []int) *Term {
	matrix := func(t *Term, summed []int) *Term {
		kept := slices.DeleteFunc(dense.Indices(len(t.shape)), func(axis int) bool { return slices.Contains(summed, axis) })
		return transpose(t, append(kept, summed...)...).View(dense.Size(dense.Pick(t.shape, kept)), dense.Size(dense.Pick(t.shape, summed)))
	}
	return product("×", matrix(a, aAxes), matrix(b, bAxes), false, true)
}

// gather picks along the first axis, which is the only one that a saved graph can pick by its input.
func gather(table, indices *Term, axis int) *Term {
	swapped := dense.Indices(len(table.shape))
	swapped[0], swapped[axis] = axis, 0
	return transpose(Apply(op.Primitive(op.KindGather, 0), transpose(table, swapped...), indices.View(indices.Size())), swapped...)
}
