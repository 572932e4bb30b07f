package layerwise

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

// A block is the layers that one stage of a Stack trains together.
type block struct {
	input *source
	// layers are as they are trained: a first layer whose features are cached is replaced by the map of them.
	layers  []nodes.Layer
	cached  *standIn
	inGraph []*standIn
	// moving holds, from the input up, the layers whose centres are what those below make of some training rows.
	// Those rows, the anchors, travel with each batch, so that the gradient flows through them.
	moving []place
}

// after returns what the first n layers, and then any others, make of the input.
func (b *block) after(n int, others ...nodes.Layer) (*source, error) {
	if n == 0 && others == nil {
		return b.input, nil
	}
	network, err := forward.New(slices.Concat(b.layers[:n], others), b.input.dtype, b.input.shape)
	if err != nil {
		return nil, err
	}
	return through(network, b.input), nil
}

func (b *block) inputOf(p place) (*source, error) {
	if p.direct {
		return b.after(p.layer)
	}
	return b.after(p.layer, tap{b.layers[p.layer], p.own.linear.Weights})
}

// part returns the block as something to train.
func (b *block) part(name string) (*part, error) {
	outputs, err := b.after(len(b.layers))
	if err != nil {
		return nil, err
	}
	p, anchorAt := &part{name: name, inputs: []*source{b.input}}, map[int]int{}
	for _, layer := range b.moving {
		for _, row := range layer.rows {
			if _, known := anchorAt[row]; !known {
				anchorAt[row], p.anchors = len(p.anchors), append(p.anchors, row)
			}
		}
	}
	p.build = func(s *nodes.Scope, in gorgonia.Nodes, batch int) (*gorgonia.Node, error) {
		return b.build(s, in[0], batch, anchorAt)
	}
	p.output = func(ctx context.Context) (*source, error) {
		for _, standIn := range b.inGraph {
			standIn.fold()
		}
		for _, layer := range b.moving {
			if err := layer.input.read(ctx, (*layer.own.centers).Raw, layer.rows); err != nil {
				return nil, err
			}
		}
		return outputs, nil
	}
	return p, nil
}

// build adds the layers to a graph. The rows of x are the batch and then the anchors.
func (b *block) build(s *nodes.Scope, x *gorgonia.Node, batch int, anchorAt map[int]int) (_ *gorgonia.Node, err error) {
	for _, standIn := range b.inGraph {
		standIn.substitute(s)
	}
	if b.moving == nil {
		return s.Apply(x, b.layers...)
	}
	// The anchors are dropped as early as they can be: a layer that reads a block's layer's own input takes them from before that.
	dropBefore := -1
	for _, p := range b.moving {
		if dropBefore = max(dropBefore, p.layer); !p.direct {
			dropBefore = p.layer + 1
		}
	}
	for i := 0; i <= len(b.layers) && err == nil; i++ {
		for _, p := range b.moving {
			if p.layer == i {
				moveCenters(s, p, x, batch, anchorAt)
			}
		}
		if i == dropBefore {
			x, err = op.Select(x, dense.Indices(batch))
		}
		if i < len(b.layers) && err == nil {
			x, err = s.Apply(x, b.layers[i])
		}
	}
	return x, err
}

// moveCenters makes a layer take its centres from the anchors among the rows of its input.
func moveCenters(s *nodes.Scope, p place, layerInput *gorgonia.Node, batch int, anchorAt map[int]int) {
	var rows []int
	for _, row := range p.rows {
		rows = append(rows, batch+anchorAt[row])
	}
	state := (*scope.State)(s)
	state.Substitute(*p.own.centers, scope.StandIn{Build: func() (*gorgonia.Node, error) {
		input := state.InputOf(p.own.linear.Weights)
		if p.direct {
			input = layerInput
		}
		centers, err := op.Select(input, rows)
		if err != nil {
			return nil, err
		}
		return op.Flatten(centers)
	}})
}

// fold gives the first layer the weights that were learnt on its cached features.
func (b *block) fold() {
	if b.cached != nil {
		b.cached.fold()
	}
}
