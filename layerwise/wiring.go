package layerwise

import (
	"reflect"

	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A tap puts out what a layer hands to the split layer within it that holds some weights.
type tap struct {
	nodes.Layer
	holding *tensor.Dense
}

func (t tap) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	_, err := s.Apply(x, t.Layer)
	return (*scope.State)(s).InputOf(t.holding), err
}

// opened replaces each nodes.Sequence with its layers.
func opened(layers []nodes.Layer) (all []nodes.Layer) {
	for _, layer := range layers {
		if sequence, ok := layer.(nodes.Sequence); ok {
			all = append(all, opened(sequence)...)
		} else {
			all = append(all, layer)
		}
	}
	return all
}

// A split is a nodes.Splitter, as it now stands.
type split struct {
	features nodes.Layer
	linear   *nodes.Dense
	// These are set if the features are K(x, centers).
	kernel  *kernel.Kernel
	centers **tensor.Dense
}

// splitOf refuses a layer that may have inherited its Split from one that it embeds.
func splitOf(layer nodes.Layer) (s split, ok bool) {
	splitter, ok := layer.(nodes.Splitter)
	if !ok || mirror.Embedded[nodes.Splitter](reflect.ValueOf(layer)) != nil {
		return s, false
	}
	features, linear := splitter.Split()
	if features == nil || linear == nil {
		return s, false
	}
	s.features, s.linear = features, new(*linear) // copies, since starting the layer may change what it returned
	if d := nodes.Describe(s.features); d.Kernels["kernel"] != nil && d.Tensors["centers"] != nil {
		s.kernel, s.centers = d.Kernels["kernel"], new(*d.Tensors["centers"])
	}
	return s, true
}

// splits returns the layers within these that can be split.
func splits(layers ...nodes.Layer) (all []split) {
	for layer := range nodes.Walk(layers...) {
		if s, ok := splitOf(layer); ok {
			all = append(all, s)
		}
	}
	return all
}

// hasNothingToStart is true of our own layers that hold no tensor. A user's may keep what it finds anywhere.
func hasNothingToStart(layer nodes.Layer) bool {
	d := nodes.Describe(layer)
	return reflect.TypeOf(nodes.Blank(d.Type)) == reflect.TypeOf(layer) && len(d.Tensors)+len(d.Layers)+len(d.Layer) == 0
}

// nextKernel points at the kernel that a stage applies to its input, or at a nil one of its own.
func nextKernel(stage Stage) *kernel.Kernel {
	for _, layer := range opened(stage.Layers) {
		if d := nodes.Describe(layer); d.Kernels["kernel"] != nil && d.Ints["width"] != nil {
			return d.Kernels["kernel"]
		}
		if !hasNothingToStart(layer) {
			break
		}
		// A layer that predicts its own input, as dropout does, is looked through.
		if w, err := forward.Wire([]nodes.Layer{layer}, tensor.Float32, []int{1}); err != nil || w.Output != w.LastInput {
			break
		}
	}
	return new(kernel.Kernel)
}

// lastWidth points at the width of the last layer that has one within a layer, or is nil.
func lastWidth(layer nodes.Layer) (width *int) {
	for inner := range nodes.Walk(layer) {
		if own := nodes.Describe(inner).Ints["width"]; own != nil {
			width = own
		}
	}
	return width
}
