package extract

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// layersOf returns the layers that compute a term, and what they take. It returns nil unless all their other arguments are constant.
func (e *extractor) layersOf(t *term.Term) (layers []nodes.Layer, x *term.Term) {
	if t.Op == nil || inBlocks(t) || slices.ContainsFunc(t.Present()[1:], e.vary) {
		return nil, nil
	}
	if x = t.Args[0]; t.Pairs() != nil {
		return e.kernelLayers(t, nil), x
	}
	if t.Kind == op.KindAffine && len(t.Present()) == 2 && t.Args[2] != nil &&
		x.Pairs() != nil && len(x.Args) > 3 && x.Args[3] != nil && !slices.ContainsFunc(x.Present()[1:], e.vary) {
		return e.kernelLayers(x, t.Args[2]), x.Args[0]
	}
	if layer := e.plainLayer(t); layer != nil {
		return []nodes.Layer{layer}, x
	}
	return nil, nil
}

func (e *extractor) plainLayer(t *term.Term) nodes.Layer {
	arg, x := func(i int) *tensor.Dense { return e.tensor(t.Args[i]) }, t.Args[0]
	switch t.Kind {
	case op.KindRectify:
		if t.Numbers[0] == 0 {
			return &nodes.ReLU{}
		}
	case "tanh":
		return &nodes.Tanh{}
	case op.KindLinear, op.KindMatMul:
		return e.dense(t)
	case op.KindMaxPool, op.KindAveragePool:
		if side := t.Ints[0]; len(x.Shape()) == 4 && slices.Equal(t.Ints, op.PoolSquares(t.Kind, x.Shape(), side).Ints) {
			return map[string]nodes.Layer{op.KindMaxPool: &nodes.MaxPool{Size: side}, op.KindAveragePool: &nodes.AveragePool{Size: side}}[t.Kind]
		}
	case op.KindNorm:
		return e.batchNorm(t)
	case op.KindLRN:
		return &nodes.LRN{Radius: t.Ints[0], Bias: t.Numbers[0], Alpha: t.Numbers[1], Beta: t.Numbers[2]}
	case op.KindUnskew:
		return &nodes.Unskew{Power: arg(1)}
	case op.KindRamps:
		return &nodes.Ramps{Source: arg(1), Low: arg(2), High: arg(3)}
	case op.KindLookup:
		return &nodes.Lookup{Source: arg(1), Low: arg(2), High: arg(3), Values: arg(4)}
	case op.KindCalendar:
		return &nodes.Calendar{Feature: t.Ints[0], Unit: t.Numbers[0], Offset: t.Numbers[1]}
	}
	return nil
}

// dense returns nil for any other product, and for weights that are used again, which a layer would hold a copy of.
func (e *extractor) dense(t *term.Term) nodes.Layer {
	weights, bias := t.Args[1], t.Arg(2)
	if t.Kind == op.KindMatMul && (len(t.Shape()) != 2 || t.Ints[0] == 1) || e.uses[weights.Viewed()] > 1 {
		return nil
	}
	if t.Kind == op.KindMatMul && t.Ints[1] == 1 {
		weights = term.Apply(op.Primitive(op.KindTranspose, 1, 0), weights)
	}
	return &nodes.Dense{Width: t.Shape()[1], Weights: e.tensor(weights), Bias: e.perChannel(t, bias, 0)}
}

// perChannel returns a vector for t's channels, or one of a default value if it is nil.
func (e *extractor) perChannel(t, vector *term.Term, absent float64) *tensor.Dense {
	if channels := t.Shape()[1]; vector == nil {
		return dense.From(t.Dtype(), slices.Repeat([]float64{absent}, channels), channels)
	}
	return e.tensor(vector)
}

// batchNorm puts the difference between the op's ε and the layer's into the gain.
func (e *extractor) batchNorm(t *term.Term) nodes.Layer {
	norm := t.Op.Norm()
	if replay.Untrained([]*tensor.Dense{norm.Mean, norm.Variance}) {
		refuse(t, "is a batch normalisation that has no statistics: it has not been trained, or a new tape machine has erased them")
	}
	gain := dense.Float64s(e.perChannel(t, t.Args[1], 1))
	for c, variance := range dense.Float64s(norm.Variance) {
		gain[c] *= math.Sqrt((variance + elementwise.NormEpsilon) / (variance + norm.Epsilon))
	}
	return &nodes.BatchNorm{
		Mean: dense.Clone(norm.Mean), Variance: dense.Clone(norm.Variance),
		Gain: dense.From(t.Dtype(), gain, len(gain)), Bias: e.perChannel(t, t.Args[2], 0),
	}
}

// kernelLayers takes a kernel op, and the bias that is added to its weighted sums.
func (e *extractor) kernelLayers(t, bias *term.Term) []nodes.Layer {
	p, outputs := t.Pairs(), t.Shape()[1]
	centers, phase, weights := e.tensor(t.Arg(1)), e.tensor(t.Arg(2)), e.tensor(t.Arg(3))
	var layer nodes.Layer
	switch images, window := len(t.Shape()) == 4, nodes.Window(p.Window); {
	case p.Kernel == nil && weights == nil:
		return nil
	case p.Kernel == nil && images:
		layer = &nodes.FourierConv{
			Channels: outputs, Features: dense.Len(weights), Window: window,
			Omega: centers, Phase: phase, Weights: weights, Bias: e.perChannel(t, bias, 0),
		}
	case p.Kernel == nil:
		layer = &nodes.Fourier{Width: outputs, Features: dense.Len(weights), Omega: centers, Phase: phase, Weights: weights, Bias: e.perChannel(t, bias, 0)}
	case p.Homogeneous:
		layer = &nodes.HomogeneousConv{Channels: outputs, Window: window, Filters: centers}
	case images:
		layer = &nodes.Conv{Kernel: p.Kernel, Channels: outputs, Window: window, Filters: centers, Bias: phase}
	case weights == nil:
		layer = &nodes.Units{Kernel: p.Kernel, Width: outputs, Centers: centers}
	default:
		layer = &nodes.Expansion{Kernel: p.Kernel, Width: outputs, Count: dense.Len(centers), Centers: centers, Alpha: weights, Bias: e.perChannel(t, bias, 0)}
	}
	if p.Pooled {
		return []nodes.Layer{layer, &nodes.MaxPool{Size: 2}}
	}
	return []nodes.Layer{layer}
}
