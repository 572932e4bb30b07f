package whiten

import (
	"reflect"

	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A Split is a nodes.Splitter, as it stood at some moment.
type Split struct {
	Features nodes.Layer
	Linear   nodes.Dense
	// Expansion says that the features are K(x, Centers). Before the layer starts, its centres may be nil.
	Expansion bool
	Kernel    kernel.Kernel
	Centers   *tensor.Dense
	// Sampled says that the centres began as the first rows of the layer's sample.
	Sampled bool
}

// SplitOf refuses a layer that may have inherited its Split from one that it embeds.
func SplitOf(layer nodes.Layer) (s Split, ok bool) {
	splitter, ok := layer.(nodes.Splitter)
	if !ok || mirror.Embedded[nodes.Splitter](reflect.ValueOf(layer)) != nil {
		return s, false
	}
	features, linear := splitter.Split()
	if features == nil || linear == nil {
		return s, false
	}
	s.Features, s.Linear = features, *linear
	if d := nodes.Describe(features); d.Kernels["kernel"] != nil && d.Tensors["centers"] != nil {
		s.Expansion, s.Kernel, s.Centers = true, *d.Kernels["kernel"], *d.Tensors["centers"]
		s.Sampled = d.Bools["sampled"] != nil && *d.Bools["sampled"]
	}
	return s, true
}

// Splits returns the layers within these that can be split.
func Splits(layers ...nodes.Layer) (all []Split) {
	for layer := range nodes.Walk(layers...) {
		if s, ok := SplitOf(layer); ok {
			all = append(all, s)
		}
	}
	return all
}
