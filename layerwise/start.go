package layerwise

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

const (
	fixedRidge = 1e-4
	// looseRidge is large because an exact factor would soon be wrong for features that change.
	looseRidge = 0.1
	fewImages  = 256
)

// A starter starts the layers of a stage, and chooses their stand-ins.
type starter struct {
	*Stack
	name  string
	stage Stage
	block *block
	rng   *rand.Rand
	// spread suits the outputs of a split last layer of this width, if it asks for none.
	spread func(width int) float64
}

// newBlock starts the layers, on top of below.
func (s *Stack) newBlock(ctx context.Context, name string, below *source, stage Stage, spread func(width int) float64) (*block, error) {
	layers := opened(stage.Layers)
	if len(layers) == 0 || slices.Contains(layers, nil) {
		return nil, errors.New("it has no layers, or a nil one")
	}
	whitens := slices.ContainsFunc(splits(layers...), func(part split) bool { return part.centers != nil })
	if math.IsNaN(stage.Ridge) || math.IsInf(stage.Ridge, 0) || stage.Ridge != 0 && !whitens {
		return nil, errors.Errorf("Ridge is %v, but must be finite, and applies only to a stage that has an expansion", stage.Ridge)
	}
	first := 0
	if below == s.top && s.replay != nil {
		below, layers, first = s.replay.input, slices.Concat(s.replay.layers, layers), len(s.replay.layers)
	}
	t := starter{s, name, stage, &block{input: below, layers: layers}, rand.New(rand.NewPCG(s.session.seedFor(name), 1)), spread}
	for i := first; i < len(layers); i++ {
		if err := t.begin(ctx, i); err != nil {
			return nil, err
		}
	}
	return t.block, nil
}

// begin starts layer i, and finds stand-ins for the split layers within it.
func (t starter) begin(ctx context.Context, i int) error {
	b, layer := t.block, t.block.layers[i]
	if hasNothingToStart(layer) {
		return nil // a sample would run every layer below, for nothing
	}
	before := splits(layer)
	if err := t.start(ctx, i); err != nil {
		return err
	}
	after := splits(layer)
	if len(after) == 0 {
		return nil
	}
	w, err := forward.Wire(b.layers[:i+1], b.input.dtype, b.input.shape)
	if err != nil {
		return err
	}
	// All are placed before any is started again, since that changes what the later ones took their centres from.
	var places []place
	for j, part := range after {
		if part.linear.Weights == nil || part.linear.Bias == nil || w.InputOf(part.linear.Weights) == nil {
			continue
		}
		var unstarted split // as it is if the layer made it while starting
		if len(before) == len(after) {
			unstarted = before[j]
		}
		p, err := t.place(ctx, w, i, part, unstarted)
		if err != nil {
			return err
		}
		_, p.whole = splitOf(layer)
		p.whole = p.whole && j == 0
		p.last = j == len(after)-1 && !slices.ContainsFunc(b.layers[i+1:], func(l nodes.Layer) bool { return !hasNothingToStart(l) })
		places = append(places, p)
	}
	for _, p := range places {
		if err := t.standIn(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// start starts one layer from a sample of what those before it compute.
func (t starter) start(ctx context.Context, i int) error {
	input, err := t.block.after(i)
	if err != nil {
		return err
	}
	layer := t.block.layers[i]
	rows := max(centersWanted(layer), sampleRows(input))
	if len(input.shape) == 3 && needsFewImages(layer) {
		rows = min(rows, fewImages)
	}
	sample, err := input.sample(ctx, t.session.head(rows))
	if err != nil {
		return err
	}
	return nodes.Sequence{layer}.Start(sample, t.rng)
}

// needsFewImages reports whether a layer learns all that it needs to start from fewImages. Images are dear to compute.
func needsFewImages(layer nodes.Layer) bool {
	d := nodes.Describe(layer)
	return d.Windows["window"] != nil || d.Type == "batch_norm" || d.Type == "dense"
}

// centersWanted returns how many rows some layers need to take their centres from.
func centersWanted(layers ...nodes.Layer) (rows int) {
	for layer := range nodes.Walk(layers...) {
		d := nodes.Describe(layer)
		if centers, count := d.Tensors["centers"], d.Ints["count"]; centers != nil && count != nil && *centers == nil {
			rows = max(rows, cmp.Or(*count, math.MaxInt))
		}
	}
	return rows
}

// A place is where a split layer lies in a block, and what changes around it in training.
type place struct {
	*standIn
	layer       int
	input       *source
	direct      bool // its input is that of the block's layer
	whole, last bool // it is that layer; no weights follow it

	fresh                     bool // it has never been trained
	inputFixed, featuresFixed bool
	freeCenters               bool
}

func (t starter) place(ctx context.Context, w forward.Wiring, i int, part, unstarted split) (p place, err error) {
	weights := part.linear.Weights
	if t.standIns[weights] == nil {
		t.standIns[weights] = &standIn{own: part}
	}
	p = place{
		standIn: t.standIns[weights], layer: i, fresh: unstarted.linear == nil || unstarted.linear.Weights == nil,
		direct: w.InputOf(weights) == w.LastInput, inputFixed: w.Fixed(w.InputOf(weights)),
		freeCenters: part.centers != nil && w.Learns(*part.centers),
	}
	p.featuresFixed = p.inputFixed
	for _, held := range nodes.Tensors(part.features) {
		p.featuresFixed = p.featuresFixed && !w.Learns(*held)
	}
	if p.input, err = t.block.inputOf(p); err != nil {
		return p, err
	}
	if part.centers != nil && !p.freeCenters && (unstarted.centers == nil || *unstarted.centers == nil) {
		p.rows, err = t.session.rowsBehind(ctx, *part.centers, p.input)
	}
	return p, err
}

// rowsBehind returns the training rows that some centres are, or nil if they are not the sample's first rows.
func (s *session) rowsBehind(ctx context.Context, centers *tensor.Dense, input *source) ([]int, error) {
	const checked = 8
	rows := s.head(dense.Len(centers))
	if len(rows) < dense.Len(centers) || dense.RowSize(centers) != dense.Size(input.shape) {
		return nil, nil
	}
	sample, err := input.sample(ctx, rows[:min(checked, len(rows))])
	if err != nil {
		return nil, err
	}
	got, want := dense.Float64s(dense.Rows(centers, 0, dense.Len(sample))), dense.Float64s(sample)
	if floats.Distance(got, want, 2) > 1e-3*floats.Norm(want, 2) {
		return nil, nil
	}
	return rows, nil
}

// standIn decides how a split layer is trained, and adds it to the block if that is not simply as it stands.
func (t starter) standIn(ctx context.Context, p place) error {
	if p.rows != nil && !p.inputFixed {
		p.features = nil
		t.block.moving = append(t.block.moving, p)
		return nil
	}
	cacheable := p.layer == 0 && p.whole && p.featuresFixed && t.roomForAnchors(p.own)
	if p.fresh || p.features == nil || !p.inputFixed && !p.freeCenters {
		if err := t.newFeatures(ctx, p, cacheable); err != nil {
			return err
		}
	}
	switch {
	case p.features == nil:
		return nil
	case cacheable && p.origin == nil && p.features.below == t.block.input:
		if err := t.cacheFeatures(ctx, t.name, p.features); err != nil {
			return err
		}
		t.block.input, t.block.layers[0], t.block.cached = p.features.cached, p.learnt, p.standIn
	case p.features.whitening == nil:
		p.features = nil
		return nil
	default:
		t.block.inGraph = append(t.block.inGraph, p.standIn)
	}
	return nil
}

// newFeatures gives a stand-in its features and its map of them, or none where the layer is best trained as it stands.
func (t starter) newFeatures(ctx context.Context, p place, cacheable bool) (err error) {
	*p.standIn = standIn{own: p.own, rows: p.rows}
	r := recipe{p.input, p.own.features, cmp.Or(t.stage.Ridge, fixedRidge)}
	if !p.featuresFixed {
		r.ridge = cmp.Or(t.stage.Ridge, looseRidge)
	}
	// A rate of the user's own was chosen for the layer's own coordinates, unless the layer is always whitened.
	always := p.fresh && (p.inputFixed || p.freeCenters)
	switch inputs, count := dense.Size(p.input.shape), dense.Len(p.own.linear.Weights); {
	case p.own.centers != nil && r.ridge >= 0 && (always || leavesRate(t.stage.Train)):
	case p.own.centers == nil && p.fresh && cacheable && inputs > p.own.linear.Width &&
		t.session.findRoom(t.name, count*int(p.input.dtype.Size())):
		r.ridge = -1
	default:
		return nil
	}
	if p.features = t.latest; t.latest == nil || !t.latest.equal(r) {
		p.features, err = t.session.newFeatures(ctx, r, p.own)
	}
	if errors.Is(err, linalg.ErrIndefinite) && t.stage.Ridge == 0 && (!always || !p.whole || p.layer > 0 && !p.freeCenters) {
		return nil // nobody asked for whitening, and a function that is no true kernel can do without
	}
	if err != nil {
		return err
	}
	rows := p.features.computed
	if cacheable && p.fresh {
		if err := t.cacheFeatures(ctx, t.name, p.features); err != nil {
			return err
		}
		rows = p.features.cached
	}
	return t.startMap(ctx, p, rows)
}

// startMap starts the map of the features: anew, or as no change to a layer that has been trained.
func (t starter) startMap(ctx context.Context, p place, features *source) error {
	own := p.own.linear
	p.centred = p.features.whitening != nil
	if p.fresh {
		p.learnt = &nodes.Dense{Width: dense.RowSize(own.Weights), Spread: own.Spread}
		if p.last && own.Spread == 0 {
			p.learnt.Spread = t.spread(p.learnt.Width)
		}
		sample, err := features.sample(ctx, t.session.head(256))
		if err == nil {
			err = p.learnt.Start(sample, t.rng)
		}
		if err != nil {
			return err
		}
		p.fold()
	} else {
		p.origin, p.learnt = dense.Clone(own.Weights), &nodes.Dense{Weights: dense.Zeros(own.Weights.Dtype(), own.Weights.Shape()...)}
	}
	if !p.featuresFixed || !p.fresh {
		p.centred, p.learnt.Bias = p.centred && p.featuresFixed, dense.Clone(own.Bias)
	}
	if p.freeCenters {
		p.free()
	}
	return nil
}

// roomForAnchors reports whether the first layer's features fit for all the rows that travel with each batch, as centres of the layers above.
func (t starter) roomForAnchors(first split) bool {
	above := t.block.layers[1:]
	anchors := centersWanted(above...)
	for _, part := range splits(above...) {
		if known := t.standIns[part.linear.Weights]; known != nil {
			anchors = max(anchors, len(known.rows))
		}
	}
	values := int64(dense.Len(first.linear.Weights)) * int64(min(anchors, len(t.session.training)))
	return values*int64(t.block.input.dtype.Size()) <= t.session.budget()/4
}
