package extract

import (
	"slices"

	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A step is a tensor, a layer or a primitive. Its inputs count the input as 0, and the steps from 1.
type step struct {
	inputs []int
	value  *tensor.Dense
	free   bool
	layer  nodes.Layer
	form   op.Form
	split  bool // its result has several rows for each of the input's
}

// chain cuts steps wherever a single value carries all that is still needed, so that a chain of layers is saved as just that.
func chain(steps []step) (layers []nodes.Layer) {
	// earliest is, for each step, the first value that it or a later one reads.
	earliest := slices.Repeat([]int{len(steps)}, len(steps)+1)
	for i, s := range slices.Backward(steps) {
		earliest[i] = slices.Min(append(slices.Clone(s.inputs), earliest[i+1]))
	}
	isLayer := func(i int) bool { return i < len(steps) && steps[i].layer != nil }
	// A product's weights begin a layer of the user's, which a report or a transfer should find.
	startsProduct := func(i int) bool {
		next := slices.IndexFunc(steps[i:], func(s step) bool { return s.value == nil && s.form.Kind != op.KindReshape })
		return steps[i-1].form.Kind != op.KindReshape && next >= 0 && steps[i+next].form.Kind == op.KindMatMul
	}
	start := 0
	for i, s := range steps {
		cut := earliest[i+1] > i && s.value == nil && !s.split
		if end := i + 1; end == len(steps) || cut && (isLayer(i) || isLayer(end) || startsProduct(end)) {
			layers, start = append(layers, layerOf(steps[start:end], start)), end
		}
	}
	return layers
}

// layerOf takes the steps that follow some value.
func layerOf(steps []step, input int) nodes.Layer {
	if len(steps) == 1 && steps[0].layer != nil {
		return steps[0].layer
	}
	graph := nodes.Blank("graph")
	parts := nodes.Describe(graph).Layers["layers"]
	for _, s := range steps {
		part := nodes.Blank("step")
		d := nodes.Describe(part)
		for _, index := range s.inputs {
			*d.Lists["inputs"] = append(*d.Lists["inputs"], index-input)
		}
		*d.Tensors["value"], *d.Bools["free"], *d.Layer["layer"] = s.value, s.free, s.layer
		*d.Texts["op"], *d.Lists["ints"], *d.Floats["number"] = s.form.Kind, s.form.Ints, append(slices.Clone(s.form.Numbers), 0)[0]
		*parts = append(*parts, part)
	}
	return graph
}
