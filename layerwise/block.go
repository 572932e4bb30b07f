package layerwise

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/forward"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

// A block is the layers that one stage of a Stack trains together.
type block struct {
	input *source
	// layers are as they are trained: a first layer that has features is replaced by its stand-in.
	layers []nodes.Layer
	head   *head
	// whitened holds the stand-ins that replace expansions in the training graph alone.
	whitened map[int]*whitenedExpansion
	// moving holds, for each layer, its expansions whose centres are the images of these rows under the layers below.
	moving map[int][]*nodes.Expansion
	rows   map[*nodes.Expansion][]int
}

// newBlock starts the layers, on top of below.
func (s *Stack) newBlock(ctx context.Context, name string, below *source, stage Stage) (*block, error) {
	if len(stage.Layers) == 0 || slices.Contains(stage.Layers, nil) {
		return nil, errors.New("it has no layers, or a nil one")
	}
	if math.IsNaN(stage.Ridge) || math.IsInf(stage.Ridge, 0) || stage.Ridge != 0 && !whitens(stage.Layers) {
		return nil, errors.Errorf("Ridge is %v, but must be finite, and applies only to a first layer that is an expansion, or to one on free centres", stage.Ridge)
	}
	b := &block{input: below, layers: slices.Clone(stage.Layers), whitened: map[int]*whitenedExpansion{}, moving: map[int][]*nodes.Expansion{}, rows: s.centerRows}
	rng := rand.New(rand.NewPCG(s.session.seedFor(name), 1))
	for i, layer := range stage.Layers {
		fresh := untrained(layer)
		if err := s.start(ctx, b, i, rng); err != nil {
			return nil, err
		}
		for _, expansion := range readers(layer) {
			if i > 0 && s.centerRows[expansion] != nil {
				b.moving[i] = append(b.moving[i], expansion)
			}
		}
		if i == 0 && s.roomForAnchors(stage.Layers) {
			if err := s.standInHead(ctx, name, b, stage.Ridge, fresh, rng); err != nil {
				return nil, err
			}
		}
		if err := s.standInWhitened(ctx, b, i, stage.Ridge, fresh, rng); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// start starts one layer from a sample of what those before it compute.
func (s *Stack) start(ctx context.Context, b *block, i int, rng *rand.Rand) error {
	switch b.layers[i].(type) {
	case *nodes.ReLU, *nodes.Tanh, *nodes.MaxPool, *nodes.Dropout, *nodes.LRN:
		return nil // a sample would run every layer below, for nothing
	}
	input, err := b.after(i)
	if err != nil {
		return err
	}
	sample, err := s.session.sampleOf(ctx, input, centersWanted(b.layers[i]))
	if err != nil {
		return err
	}
	sampled := slices.DeleteFunc(readers(b.layers[i]), func(e *nodes.Expansion) bool { return e.Centers != nil || e.Free })
	if err := (nodes.Sequence{b.layers[i]}).Start(sample, rng); err != nil {
		return err
	}
	for _, expansion := range sampled {
		s.centerRows[expansion] = s.session.head(expansion.Count)
	}
	return nil
}

// centersWanted returns how many rows a layer needs to take its centres from.
func centersWanted(layer nodes.Layer) (rows int) {
	var children []nodes.Layer
	switch l := layer.(type) {
	case *nodes.Expansion:
		if l.Centers == nil {
			return cmp.Or(l.Count, math.MaxInt)
		}
	case nodes.Sequence:
		children = l
	case nodes.Parallel:
		children = l
	}
	for _, child := range children {
		rows = max(rows, centersWanted(child))
	}
	return rows
}

// after returns what the first n layers make of the input.
func (b *block) after(n int) (*source, error) {
	if n == 0 {
		return b.input, nil
	}
	network, err := forward.New(b.layers[:n], b.input.dtype, b.input.shape)
	if err != nil {
		return nil, err
	}
	return through(network, b.input), nil
}

// part returns the block as something to train.
func (b *block) part(name string) (*part, error) {
	p := &part{name: name, inputs: []*source{b.input}}
	places, inputs := map[int]int{}, map[int]*source{}
	for i := range len(b.layers) + 1 {
		for _, expansion := range b.moving[i] {
			for _, row := range b.rows[expansion] {
				if _, known := places[row]; !known {
					places[row], p.anchors = len(p.anchors), append(p.anchors, row)
				}
			}
		}
		if b.moving[i] != nil || i == len(b.layers) {
			var err error
			if inputs[i], err = b.after(i); err != nil {
				return nil, err
			}
		}
	}
	p.build = func(in gorgonia.Nodes, batch int) (*subgraph, error) { return b.build(in[0], batch, places) }
	p.output = func(ctx context.Context) (*source, error) {
		for _, standIn := range b.whitened {
			standIn.fold()
		}
		for _, i := range slices.Sorted(maps.Keys(b.moving)) {
			for _, expansion := range b.moving[i] {
				if err := inputs[i].read(ctx, expansion.Centers.Raw, b.rows[expansion]); err != nil {
					return nil, err
				}
			}
		}
		return inputs[len(b.layers)], nil
	}
	return p, nil
}

// build adds the layers to a graph. The rows of x are the batch and then the anchors, at their places.
func (b *block) build(x *gorgonia.Node, batch int, places map[int]int) (_ *subgraph, err error) {
	scope, left := nodes.Training(x.Graph(), 0), len(b.moving)
	for i, layer := range b.layers {
		below := x
		if standIn := b.whitened[i]; standIn != nil {
			layer = standIn
		}
		if b.moving[i] != nil {
			layer = replaceReaders(layer, func(e *nodes.Expansion) nodes.Layer {
				if b.rows[e] == nil {
					return e
				}
				around := movingExpansion{Expansion: e, below: below}
				for _, row := range b.rows[e] {
					around.centers = append(around.centers, batch+places[row])
				}
				return around
			})
			if left--; left == 0 {
				x, err = ops.Select(x, count(batch)) // no layer from here on needs the anchors as rows
			}
		}
		if err == nil {
			x, err = scope.Apply(x, layer)
		}
		if err != nil {
			return nil, err
		}
	}
	return &subgraph{x, scope.Learnables(), scope.Penalty, scope.Reseed}, nil
}

// fold gives the first layer the weights that its stand-in learnt.
func (b *block) fold() {
	if h := b.head; h != nil {
		h.features.fold(h.weights, h.bias, h.standIn)
	}
}
