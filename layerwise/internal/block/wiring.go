package block

import (
	"reflect"

	"github.com/mercer/mercer/internal/graph/forward"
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

// flatten replaces each nodes.Sequence with its layers.
func flatten(layers []nodes.Layer) (all []nodes.Layer) {
	for _, layer := range layers {
		if sequence, ok := layer.(nodes.Sequence); ok {
			all = append(all, flatten(sequence)...)
		} else {
			all = append(all, layer)
		}
	}
	return all
}

// hasNothingToStart is true of our own layers that hold no tensor. A user's may keep what it finds anywhere.
func hasNothingToStart(layer nodes.Layer) bool {
	d := nodes.Describe(layer)
	return reflect.TypeOf(nodes.Blank(d.Type)) == reflect.TypeOf(layer) && len(d.Tensors)+len(d.Layers)+len(d.Layer) == 0
}

// InputKernel points at the kernel that some layers apply to their input, or at a nil one that is none of theirs.
func InputKernel(layers []nodes.Layer) *kernel.Kernel {
	for _, layer := range flatten(layers) {
		if d := nodes.Describe(layer); d.Kernels["kernel"] != nil && d.Ints["width"] != nil {
			return d.Kernels["kernel"]
		}
		if !hasNothingToStart(layer) {
			break
		}
		// A layer that predicts its own input, as dropout does, is looked through.
		if w, err := forward.Wire([]nodes.Layer{layer}, tensor.Float32, []int{1}); err != nil || w.Output != w.Inputs[0] {
			break
		}
	}
	return new(kernel.Kernel)
}
