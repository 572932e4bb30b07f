package layerwise

import (
	"cmp"
	"context"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A head is a layer that is trained as a linear map of its features.
type head struct {
	features      *features
	standIn       *nodes.Dense
	weights, bias *tensor.Dense // the layer's own
}

func untrained(layer nodes.Layer) bool {
	switch l := layer.(type) {
	case *nodes.Expansion:
		return l.Alpha == nil
	case *nodes.Fourier:
		return l.Weights == nil
	}
	return false
}

// roomForAnchors reports whether the first layer's features fit for all the rows that travel with each batch, as centres of the layers above.
func (s *Stack) roomForAnchors(layers []nodes.Layer) bool {
	var features, anchors int
	switch first := layers[0].(type) {
	case *nodes.Expansion:
		features = first.Count
	case *nodes.Fourier:
		features = first.Features
	}
	for _, layer := range layers[1:] {
		anchors = max(anchors, centersWanted(layer))
		for _, expansion := range readers(layer) {
			anchors = max(anchors, len(s.centerRows[expansion]))
		}
	}
	return int64(features)*int64(min(anchors, len(s.session.training)))*int64(s.base.dtype.Size()) <= s.session.budget()/4
}

// standInHead replaces the block's first layer, if it can be trained as a linear map of its features.
func (s *Stack) standInHead(ctx context.Context, name string, b *block, ridge float64, fresh bool, rng *rand.Rand) (err error) {
	if b.head, err = s.headOf(ctx, name, b.layers[0], b.input, ridge, fresh); err != nil || b.head == nil {
		return err
	}
	b.input, b.layers[0] = b.head.features.cached, b.head.standIn
	return s.start(ctx, b, 0, rng)
}

// headOf returns nil for a layer that is trained as it stands.
func (s *Stack) headOf(ctx context.Context, name string, layer nodes.Layer, below *source, ridge float64, fresh bool) (h *head, err error) {
	expansion, _ := layer.(*nodes.Expansion)
	fourier, _ := layer.(*nodes.Fourier)
	switch {
	case expansion != nil && s.heads[expansion] != nil && s.heads[expansion].features.below == below:
		h = s.heads[expansion]
	case fresh && expansion != nil && !expansion.Free && ridge >= 0:
		if h, err = s.whiten(ctx, expansion, recipe{below, expansion.Kernel, expansion.Centers, cmp.Or(ridge, fixedRidge)}); err != nil {
			return nil, err
		}
	case fresh && fourier != nil && dense.Size(below.shape) > fourier.Width && s.session.fits(fourier.Features*int(below.dtype.Size())):
		h = &head{features: s.latest, standIn: &nodes.Dense{Width: fourier.Width, Spread: fourier.Spread}, weights: fourier.Weights, bias: fourier.Bias}
		if r := (recipe{below, fourier.Kernel, fourier.Omega, -1}); s.latest == nil || !s.latest.equal(r) {
			if h.features, err = fourierFeatures(r, fourier); err != nil {
				return nil, err
			}
		}
	default:
		return nil, nil
	}
	// Only the latest features stay cached, for a stage that is tried again with other settings.
	if s.latest != h.features {
		s.forgetFeatures()
		h.features.cached, err = s.session.cache(ctx, name, h.features.computed, s.session.Stop)
		if err == nil {
			s.latest = h.features
		}
	}
	return h, err
}

func (s *Stack) forgetFeatures() {
	if s.latest != nil {
		s.latest.cached.close()
		s.latest = nil
	}
}

func (s *Stack) whiten(ctx context.Context, layer *nodes.Expansion, r recipe) (_ *head, err error) {
	f := s.latest
	if f == nil || !f.equal(r) {
		if f, err = s.session.whiten(ctx, r); err != nil {
			return nil, err
		}
	}
	s.reorder(layer, f)
	s.heads[layer] = &head{f, &nodes.Dense{Width: layer.Width, Spread: layer.Spread}, layer.Alpha, layer.Bias}
	return s.heads[layer], nil
}

// reorder puts a layer's centres in the order that its features have them.
func (s *Stack) reorder(layer *nodes.Expansion, f *features) {
	layer.Centers = dense.Clone(f.centers)
	if rows := s.centerRows[layer]; rows != nil {
		s.centerRows[layer] = make([]int, len(rows))
		for i, from := range f.order {
			s.centerRows[layer][i] = rows[from]
		}
	}
}
