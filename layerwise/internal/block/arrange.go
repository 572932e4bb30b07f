package block

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/whiten"
	"github.com/mercer/mercer/nodes"
)

const (
	fixedRidge = 1e-4
	// looseRidge is large because an exact factor would soon be wrong for features that change.
	looseRidge = 0.1
)

// A place is where a split layer lies in a block, and what changes around it in training.
type place struct {
	*whiten.Reparam
	index       int // of the block's layer that holds it
	input       *rows.Source
	direct      bool // its input is that of the block's layer
	whole, last bool // it is that layer; no weights follow it

	fresh                     bool // it has never been trained
	inputFixed, featuresFixed bool
	freeCenters               bool
}

// place takes a split layer as it is now, and as it was before it started.
func (t starter) place(ctx context.Context, w forward.Wiring, i int, part, unstarted whiten.Split) (p place, err error) {
	weights := part.Linear.Weights
	t.reparams[weights] = cmp.Or(t.reparams[weights], &whiten.Reparam{Layer: part})
	input := w.InputOf(weights)
	p = place{
		Reparam: t.reparams[weights], index: i, fresh: unstarted.Linear.Weights == nil,
		direct: input == w.Inputs[len(w.Inputs)-1], inputFixed: w.Fixed(input), freeCenters: part.Expansion && w.Learns(part.Centers),
	}
	p.featuresFixed = p.inputFixed
	for _, held := range nodes.Tensors(part.Features) {
		p.featuresFixed = p.featuresFixed && !w.Learns(*held)
	}
	// The wiring has one row. A layer that gets more, as it does within nodes.EachStep, has centres that are no rows.
	if part.Sampled && unstarted.Centers == nil && !p.freeCenters && input.Shape()[0] == 1 {
		if p.CenterRows, err = t.trainer.CenterRows(ctx, dense.Len(part.Centers)); err != nil {
			return p, err
		}
		if len(p.CenterRows) < dense.Len(part.Centers) {
			p.CenterRows = nil
		}
	}
	p.input, err = t.block.inputOf(p)
	return p, err
}

// arrange decides how a split layer is trained, and adds it to the block if that is not simply as it stands.
func (t starter) arrange(ctx context.Context, p place) error {
	if p.CenterRows != nil && !p.inputFixed {
		p.Features = nil
		t.block.moving = append(t.block.moving, p)
		return nil
	}
	cacheable := p.index == 0 && p.whole && p.featuresFixed && t.roomForCenterRows(p.Layer)
	if p.fresh || p.Features == nil || !p.inputFixed && !p.freeCenters {
		if err := t.reparameterize(ctx, p, cacheable); err != nil {
			return err
		}
	}
	switch {
	case p.Features == nil:
	case cacheable && !p.Resumed() && p.Features.Below == t.block.input:
		if err := t.cache(ctx, p.Features); err != nil {
			return err
		}
		t.block.input, t.block.layers[0], t.block.cached = p.Features.Cached, p.Learnt, p.Reparam
	case p.Features.Whitened():
		t.block.inGraph = append(t.block.inGraph, p.Reparam)
	default:
		p.Features = nil
	}
	return nil
}

// reparameterize gives a layer its features and its map of them, or none where it is best trained as it stands.
func (t starter) reparameterize(ctx context.Context, p place, cacheable bool) (err error) {
	*p.Reparam = whiten.Reparam{Layer: p.Layer, CenterRows: p.CenterRows}
	key := whiten.Key{Below: p.input, Layer: p.Layer.Features, Ridge: cmp.Or(t.Ridge, fixedRidge)}
	if !p.featuresFixed {
		key.Ridge = cmp.Or(t.Ridge, looseRidge)
	}
	// A rate of the user's own was chosen for the layer's own coordinates, unless the layer is always whitened.
	always := p.fresh && (p.inputFixed || p.freeCenters)
	switch linear := p.Layer.Linear; {
	case p.Layer.Expansion && key.Ridge >= 0 && (always || t.DefaultRate):
	case !p.Layer.Expansion && p.fresh && cacheable && dense.Size(p.input.Shape) > linear.Width &&
		t.budget.FitsOrWarn(t.Name, dense.Len(linear.Weights)*int(p.input.Dtype.Size())):
		key.Ridge = -1
	default:
		return nil
	}
	if p.Features = t.latest; t.latest == nil || !t.latest.Equal(key) {
		p.Features, err = whiten.NewFeatures(ctx, key, p.Layer, t.trainer.Sample(512))
	}
	switch {
	case errors.Is(err, linalg.ErrIndefinite) && t.Ridge == 0 && (!always || !p.whole || p.index > 0 && !p.freeCenters):
		return nil // nobody asked for whitening, and a function that is no true kernel can do without
	case err != nil:
	case p.fresh:
		err = t.startMap(ctx, p, cacheable)
	default:
		p.Resume(p.featuresFixed)
	}
	if err == nil && p.freeCenters {
		p.FreeCenters()
	}
	return err
}

// startMap starts the map of a fresh layer's features.
func (t starter) startMap(ctx context.Context, p place, cacheable bool) error {
	features, spread := p.Features.Computed, p.Layer.Linear.Spread
	if cacheable {
		if err := t.cache(ctx, p.Features); err != nil {
			return err
		}
		features = p.Features.Cached
	}
	if p.last && spread == 0 {
		spread = t.Spread(dense.RowSize(p.Layer.Linear.Weights))
	}
	sample, err := features.Gather(ctx, t.trainer.Sample(256))
	if err != nil {
		return err
	}
	return p.Start(sample, spread, p.featuresFixed, t.rng)
}

// cache makes f the latest features.
func (t starter) cache(ctx context.Context, f *whiten.Features) (err error) {
	if t.latest == f {
		return nil
	}
	if t.Forget(); f.Whitened() {
		f.Computed = t.trainer.Halved(f.Computed)
	}
	if f.Cached, err = t.budget.Cache(ctx, t.Name, f.Computed, t.trainer.Stop); err == nil {
		t.latest = f
	}
	return err
}

// roomForCenterRows reports whether the first layer's features fit for all the rows that travel with each batch.
func (t starter) roomForCenterRows(first whiten.Split) bool {
	above := t.block.layers[1:]
	count := centersWanted(above...)
	for _, part := range whiten.Splits(above...) {
		if known := t.reparams[part.Linear.Weights]; known != nil {
			count = max(count, len(known.CenterRows))
		}
	}
	values := int64(dense.Len(first.Linear.Weights)) * int64(min(count, len(t.trainer.Training)))
	return values*int64(t.block.input.Dtype.Size()) <= t.budget.Memory/4
}
