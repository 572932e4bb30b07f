// Package block makes the layers of one stage into a part to train: it starts them, and decides which are whitened or cached.
package block

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/layerwise/internal/whiten"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Block is the layers that one stage trains together.
type Block struct {
	trainer.Part
	input *rows.Source
	// layers are as they are trained: a first layer whose features are cached is replaced by the map of them.
	layers  []nodes.Layer
	cached  *whiten.Reparam
	inGraph []*whiten.Reparam
	// moving holds, from the input up, the layers whose centres are what those below make of some training rows.
	// Those rows travel with each batch, so that the gradient flows through them.
	moving []place
}

// after returns what the first n layers, and then any others, make of the input.
func (b *Block) after(n int, others ...nodes.Layer) (*rows.Source, error) {
	if n == 0 && others == nil {
		return b.input, nil
	}
	return b.input.Live(slices.Concat(b.layers[:n], others)...)
}

// complete fills in the part, once every layer has been started.
func (b *Block) complete() error {
	outputs, err := b.after(len(b.layers))
	if err != nil {
		return err
	}
	placeOf := map[int]int{} // of each row among the CenterRows
	for _, layer := range b.moving {
		for _, row := range layer.CenterRows {
			if _, known := placeOf[row]; !known {
				placeOf[row], b.CenterRows = len(b.CenterRows), append(b.CenterRows, row)
			}
		}
	}
	b.Inputs = []*rows.Source{b.input}
	b.Build = func(s *nodes.Scope, in gorgonia.Nodes, batch int) (*gorgonia.Node, error) {
		return b.build(s, in[0], batch, placeOf)
	}
	b.Output = func(ctx context.Context) (*rows.Source, error) {
		for _, reparam := range b.inGraph {
			reparam.Fold()
		}
		for _, layer := range b.moving {
			if err := layer.input.Read(ctx, layer.Layer.Centers.Raw, layer.CenterRows); err != nil {
				return nil, err
			}
		}
		return outputs, nil
	}
	return nil
}

func (b *Block) inputOf(p place) (*rows.Source, error) {
	if p.direct {
		return b.after(p.index)
	}
	return b.after(p.index, tap{b.layers[p.index], p.Layer.Linear.Weights})
}

// build adds the layers to a graph. The rows of x are the batch and then the CenterRows.
func (b *Block) build(s *nodes.Scope, x *gorgonia.Node, batch int, placeOf map[int]int) (_ *gorgonia.Node, err error) {
	for _, reparam := range b.inGraph {
		reparam.Substitute(s)
	}
	if b.moving == nil {
		return s.Apply(x, b.layers...)
	}
	// Those rows are dropped as early as they can be: a layer that reads a block's layer's own input takes them from before that.
	dropBefore := -1
	for _, p := range b.moving {
		if dropBefore = max(dropBefore, p.index); !p.direct {
			dropBefore = p.index + 1
		}
	}
	for i := 0; i <= len(b.layers) && err == nil; i++ {
		for _, p := range b.moving {
			if p.index == i {
				moveCenters(s, p, x, batch, placeOf)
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

// moveCenters makes a layer take its centres from the CenterRows of its input.
func moveCenters(s *nodes.Scope, p place, layerInput *gorgonia.Node, batch int, placeOf map[int]int) {
	var picks []int
	for _, row := range p.CenterRows {
		picks = append(picks, batch+placeOf[row])
	}
	state := (*scope.State)(s)
	state.Substitute(p.Layer.Centers, scope.Reparam{Build: func() (*gorgonia.Node, error) {
		input := state.InputOf(p.Layer.Linear.Weights)
		if p.direct {
			input = layerInput
		}
		centers, err := op.Select(input, picks)
		if err != nil {
			return nil, err
		}
		return op.Flatten(centers)
	}})
}

// Fold gives the first layer the weights that were learnt on its cached features.
func (b *Block) Fold() {
	if b.cached != nil {
		b.cached.Fold()
	}
}

// Recomputes reports whether the first layer's features found no room in the cache.
func (b *Block) Recomputes() bool {
	return b.cached != nil && b.cached.Features.Cached == b.cached.Features.Computed
}

// HasSplit reports whether any layer is a linear map of features.
func (b *Block) HasSplit() bool { return b.cached != nil || whiten.Splits(b.layers...) != nil }

// WellScaled reports whether every matrix that the block learns is a map of whitened or random features, or its centres.
func (b *Block) WellScaled() bool {
	w, err := forward.Wire(b.layers, b.input.Dtype, b.input.Shape)
	if err != nil {
		return false // training reports it
	}
	scaled := map[*tensor.Dense]bool{}
	if b.cached != nil {
		scaled[b.cached.Learnt.Weights] = true
	}
	for _, part := range whiten.Splits(b.layers...) {
		if !part.Expansion {
			scaled[part.Linear.Weights] = true
		} else if slices.ContainsFunc(b.inGraph, func(r *whiten.Reparam) bool { return r.Layer.Linear.Weights == part.Linear.Weights }) {
			scaled[part.Linear.Weights], scaled[part.Centers] = true, true
		}
	}
	for _, t := range nodes.Tensors(b.layers...) {
		if w.Learns(*t) && (*t).Dims() > 1 && !scaled[*t] {
			return false
		}
	}
	return true
}
