package onnx

import (
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A layer is one that is being added to a graph.
type layer struct {
	*graph
	nodes.Description
	in, out []int // the shapes of a row
}

// An exporter adds a layer's operators to the graph. x has rows of shape l.in. The result need only have its
// elements in the right order, since it is then reshaped to l.out.
type exporter func(l layer, x value) (value, error)

// exporterOf holds an exporter for each built-in layer, under the type that the layer describes itself by.
func exporterOf(layerType string) exporter {
	return map[string]exporter{
		"graph": exportGraph, "sequence": exportSequence, "parallel": exportParallel, "each_step": exportEachStep,
		"dense": exportDense, "units": exportUnits, "expansion": exportExpansion, "fourier": exportFourier,
		"relu": pointwise("Relu"), "tanh": pointwise("Tanh"), "dropout": pointwise("Identity"),
		"standardize": exportStandardize, "scale": exportScale, "batch_norm": exportBatchNorm,
		"unskew": exportUnskew, "lrn": exportLRN, "ramps": exportRamps, "lookup": exportLookup, "calendar": exportCalendar, "switch": exportSwitch,
		"conv": exportConv, "fourier_conv": exportFourierConv, "decorrelate": exportDecorrelate,
		"homogeneous_conv": exportHomogeneousConv, "augment": pointwise("Identity"), "residual": exportResidual,
		"max_pool": exportMaxPool, "average_pool": exportAveragePool, "global_pool": exportGlobalPool,
	}[layerType]
}

// apply adds a layer to the graph. It returns the layer's output, and the shape of a row of that.
func (g *graph) apply(original nodes.Layer, x value, in []int) (value, []int, error) {
	d := nodes.Describe(original)
	add := exporterOf(d.Type)
	// A user's layer may describe itself by the name of a built-in one.
	if add == nil || pointee(original) != pointee(nodes.Blank(d.Type)) {
		return "", nil, errors.New("only built-in layers can be exported")
	}
	network, err := forward.New([]nodes.Layer{original}, g.dtype, in)
	if err != nil {
		return "", nil, err
	}
	y, err := add(layer{g, d, in, network.Shape()}, x)
	return g.reshape(y, network.Shape()...), network.Shape(), err
}

// pointee returns a layer's type, without any pointer.
func pointee(l nodes.Layer) reflect.Type { return reflect.Indirect(reflect.ValueOf(l)).Type() }

// A stage is a value, and the shape of its rows.
type stage struct {
	value
	shape []int
}

// stages adds layers that lie each on top of the one before. It returns each one's input, and last the output.
func (g *graph) stages(layers []nodes.Layer, x value, shape []int) (stages []stage, err error) {
	for i, l := range layers {
		stages = append(stages, stage{x, shape})
		if x, shape, err = g.apply(l, x, shape); err != nil {
			return nil, errors.Wrapf(err, "layer %d, a %T", i+1, l)
		}
	}
	return append(stages, stage{x, shape}), nil
}

func (g *graph) sequence(layers []nodes.Layer, x value, shape []int) (value, error) {
	stages, err := g.stages(layers, x, shape)
	if err != nil {
		return "", err
	}
	return stages[len(layers)].value, nil
}

func exportSequence(l layer, x value) (value, error) { return l.sequence(l.Inner(), x, l.in) }

func exportParallel(l layer, x value) (value, error) {
	var outputs []value
	for i, branch := range l.Inner() {
		y, _, err := l.apply(branch, x, l.in)
		if err != nil {
			return "", errors.Wrapf(err, "branch %d, a %T", i+1, branch)
		}
		outputs = append(outputs, y)
	}
	return l.concat(outputs), nil
}

func exportResidual(l layer, x value) (value, error) {
	change, _, err := l.apply(*l.Layer["body"], x, l.in)
	if shortcut := *l.Layer["shortcut"]; err == nil && shortcut != nil {
		x, _, err = l.apply(shortcut, x, l.in)
	}
	return l.op("Add", change, x), err
}

func exportSwitch(l layer, x value) (value, error) {
	var outputs []value
	for _, part := range []string{"if", "then", "else"} {
		y, shape, err := l.apply(*l.Layer[part], x, l.in)
		if err != nil {
			return "", errors.Wrapf(err, "%s, a %T", part, *l.Layer[part])
		}
		outputs = append(outputs, l.reshape(y, dense.Size(shape)))
	}
	greatest := l.reduce("ReduceMax", outputs[0])
	return l.op("Where", l.op("Greater", greatest, l.scalar(0)), outputs[1], outputs[2]), nil
}

func exportEachStep(l layer, x value) (value, error) {
	return l.sequence(l.Inner(), l.reshape(x, l.in[1]), l.in[1:])
}

// tensor returns one of the layer's tensors, or nil if that is not set.
func (l layer) tensor(name string) *tensor.Dense { return rowMajor(*l.Tensors[name]) }

// rowMajor undoes any transposing or slicing. A model has checked its tensors, so only a nil one can fail.
func rowMajor(t *tensor.Dense) *tensor.Dense {
	t, _ = dense.Contiguous(t)
	return t
}

// stored returns one of the layer's tensors, in its own shape.
func (l layer) stored(name string) value { return l.weights(l.tensor(name), l.tensor(name).Shape()...) }

// perChannel returns one of the layer's vectors, shaped to apply along the second axis of the input.
func (l layer) perChannel(name string) value {
	shape := slices.Repeat([]int{1}, len(l.in))
	shape[0] = l.in[0]
	return l.weights(l.tensor(name), shape...)
}

// flatten makes a matrix of the layer's input.
func (l layer) flatten(x value) value { return l.reshape(x, dense.Size(l.in)) }
