package layerwise

import (
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

// A movingExpansion takes its centres from rows of the layer below, so that the gradient flows through them.
type movingExpansion struct {
	*nodes.Expansion
	below   *gorgonia.Node
	centers []int
}

func (l movingExpansion) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	centers, err := ops.Select(l.below, l.centers)
	if err != nil {
		return nil, err
	}
	return l.ApplyAround(s, x, centers)
}

// replaceReaders returns a copy of layer in which each expansion that reads the layer's own input is replaced.
func replaceReaders(layer nodes.Layer, replace func(*nodes.Expansion) nodes.Layer) nodes.Layer {
	switch l := layer.(type) {
	case *nodes.Expansion:
		return replace(l)
	case nodes.Sequence:
		if len(l) > 0 {
			return append(nodes.Sequence{replaceReaders(l[0], replace)}, l[1:]...)
		}
	case nodes.Parallel:
		branches := make(nodes.Parallel, len(l))
		for i, branch := range l {
			branches[i] = replaceReaders(branch, replace)
		}
		return branches
	}
	return layer
}

// readers returns the expansions that read a layer's own input.
func readers(layer nodes.Layer) (all []*nodes.Expansion) {
	replaceReaders(layer, func(e *nodes.Expansion) nodes.Layer {
		all = append(all, e)
		return e
	})
	return all
}
