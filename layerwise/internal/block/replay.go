package block

import (
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Replay is the top of a stack from its first nodes.Augment on. A cache would hold one alteration of each image
// for good, so these layers are run again under every batch of the stages above them.
type Replay struct {
	Input  *rows.Source
	layers []nodes.Layer
}

// Augments reports whether some layers need a Replay once they are frozen.
func Augments(layers []nodes.Layer) bool { return slices.ContainsFunc(flatten(layers), augments) }

func augments(layer nodes.Layer) bool { return nodes.Describe(layer).Type == "augment" }

// Push freezes more layers on top, all but those that augment.
func (r *Replay) Push(layers []nodes.Layer) {
	for layers = flatten(layers); len(layers) > 0; {
		fixed := slices.IndexFunc(layers, augments)
		if fixed == 0 {
			r.layers, layers = append(r.layers, layers[0]), layers[1:]
			continue
		}
		if fixed < 0 {
			fixed = len(layers)
		}
		r.layers, layers = append(r.layers, frozenLayers{layers[:fixed]}), layers[fixed:]
	}
}

// frozenLayers only predict, even in a graph that trains, and declare no weights to it.
type frozenLayers struct{ layers []nodes.Layer }

func (frozenLayers) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (f frozenLayers) Apply(_ *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return nodes.Inference(x.Graph()).Apply(x, f.layers...)
}
