package extract

import (
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/tensor"
)

// lower returns one of our ops that has no layer in terms of primitives, or nil if it cannot.
func (e *extractor) lower(t *term.Term) *term.Term {
	if t.Op == nil {
		return nil
	}
	x, shape := t.Args[0], t.Shape()
	switch p := t.Pairs(); {
	case p != nil && p.Kernel == nil && len(shape) == 2 && t.Args[3] == nil:
		angles := perChannel(op.KindAdd, product(x, t.Args[1]), t.Args[2])
		return times(term.Do("cos", angles), math.Sqrt(2/float64(shape[1])))
	case inBlocks(t) && kernel.Fused(p.Kernel):
		return blockGram(*p, x, t.Args[1]).View(shape...)
	case t.Kind == op.KindExplained && !e.vary(t.Args[1]):
		whitening, err := op.Whitening(dense.Matrix[float64](dense.As(tensor.Float64, e.tensor(t.Args[1]))), t.Numbers[0])
		if err != nil {
			panic(refusal{err})
		}
		whitened := product(x, term.Constant(dense.From(t.Dtype(), whitening.Data, whitening.Rows, whitening.Cols)))
		return term.Apply(op.Primitive(op.KindSum, 1), term.Do(op.KindMultiply, whitened, whitened))
	case t.Kind == op.KindLinear:
		return perChannel(op.KindAdd, product(x.View(shape[0], x.Size()/shape[0]), t.Args[1]), t.Args[2])
	case t.Kind == op.KindAffine:
		return perChannel(op.KindAdd, perChannel(op.KindMultiply, perChannel(op.KindSubtract, x, t.Args[3]), t.Args[1]), t.Args[2])
	case t.Kind == op.KindNoise:
		return times(x, 0)
	case t.Kind == op.KindWeightedSum:
		sum := times(x, t.Numbers[0])
		for i, arg := range t.Args[1:] {
			sum = term.Do(op.KindAdd, sum, times(arg, t.Numbers[i+1]))
		}
		return sum
	case t.Kind == op.KindWhere:
		condition := t.Args[2].View(shape[0], t.Args[2].Size()/shape[0])
		first := term.Do("greater", term.Apply(op.Primitive(op.KindMax, 1), condition), condition.Number(0))
		part := func(x, share *term.Term) *term.Term {
			return term.Do(op.KindMultiply, x.View(shape[0], x.Size()/shape[0]), share)
		}
		return term.Do(op.KindAdd, part(x, first), part(t.Args[1], term.Do(op.KindSubtract, first.Number(1), first))).View(shape...)
	case t.Kind == op.KindSphere:
		return ontoSphere(x, t.Args[1], t.Args[2])
	case t.Kind == op.KindPatches:
		return patches(x, t.Op.Window()).View(shape...)
	}
	return nil
}

func inBlocks(t *term.Term) bool { return t.Pairs() != nil && t.Pairs().Blocks > 0 }

// blockGram takes the kernel between each pair's difference and 0, or between its inner product and 1.
func blockGram(p op.Pairs, x, y *term.Term) *term.Term {
	blocks, dims := p.Blocks, x.Shape()[1]
	n, m := x.Shape()[0]/blocks, y.Shape()[0]/blocks
	pairs, center := term.Apply(op.Primitive(op.KindMatMul, 0, 1), x.View(blocks, n, dims), y.View(blocks, m, dims)), []float64{1}
	if p.Blocks = 0; p.Kernel.Radial() {
		pairs, center = term.Do(op.KindSubtract, x.View(blocks, n, 1, dims), y.View(blocks, 1, m, dims)), make([]float64, dims)
	}
	return term.OfPairs(p, pairs.View(blocks*n*m, len(center)), term.Constant(dense.From(x.Dtype(), center, 1, len(center))), nil, nil)
}

func product(a, b *term.Term) *term.Term { return term.Apply(op.Primitive(op.KindMatMul, 0, 0), a, b) }

func times(x *term.Term, factor float64) *term.Term {
	if factor == 1 {
		return x
	}
	return term.Do(op.KindMultiply, x, x.Number(factor))
}

// perChannel combines x with a vector along its second axis, unless that is nil.
func perChannel(kind string, x, vector *term.Term) *term.Term {
	if vector == nil {
		return x
	}
	return term.Do(kind, x, vector.View(x.ChannelShape()...))
}

func ontoSphere(x, origin, lift *term.Term) *term.Term {
	if x = perChannel(op.KindSubtract, x, origin); origin.Size() >= op.ManyFeatures {
		x = term.Do(op.KindSubtract, x, term.Apply(op.Primitive(op.KindMean, 1), x))
	}
	x = term.Apply(op.Primitive(op.KindConcat, 1), x, term.Apply(op.Primitive(op.KindBroadcast, x.Shape()[0], 1), lift.View(1, 1)))
	return term.Do(op.KindMultiply, x, term.Do("invSqrt", term.Apply(op.Primitive(op.KindSum, 1), term.Do(op.KindMultiply, x, x))))
}

// patches convolves with a filter for each element of a patch, and puts the channels last.
func patches(image *term.Term, w compute.Window) *term.Term {
	size := image.Shape()[1] * w.Taps()
	identity := make([]float64, size*size)
	for i := range size {
		identity[i*size+i] = 1
	}
	filters := term.Constant(dense.From(image.Dtype(), identity, size, image.Shape()[1], w.Size[0], w.Size[1]))
	return term.Apply(op.Primitive(op.KindTranspose, 0, 2, 3, 1), term.Convolve(image, filters, w))
}
