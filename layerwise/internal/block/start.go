package block

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/layerwise/internal/whiten"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// fewImages is enough to start a layer that looks at patches or channels.
const fewImages = 256

// A Builder starts the blocks of one stack, and remembers how their layers were trained.
type Builder struct {
	trainer trainer.Trainer
	budget  *rows.Budget
	// reparams has one for each split layer that has been trained, under the layer's weights.
	reparams map[*tensor.Dense]*whiten.Reparam
	latest   *whiten.Features // the only ones that stay cached, for a stage that is tried again with other settings
}

// NewBuilder returns one that has built nothing.
func NewBuilder(t trainer.Trainer, budget *rows.Budget) *Builder {
	return &Builder{trainer: t, budget: budget, reparams: map[*tensor.Dense]*whiten.Reparam{}}
}

// Settings describe a stage.
type Settings struct {
	Name   string
	Layers []nodes.Layer
	Ridge  float64 // as in layerwise.Stage
	// DefaultRate says that the user has left the learning rate to us.
	DefaultRate bool
	// Spread suits the outputs of a split last layer of this width, if it asks for none.
	Spread func(width int) float64
	// Replay, if set, takes the place of the block's input.
	Replay *Replay
}

// A starter starts the layers of one block.
type starter struct {
	*Builder
	Settings
	block *Block
	rng   *rand.Rand
}

// Start starts a stage's layers, on top of below.
func (b *Builder) Start(ctx context.Context, below *rows.Source, s Settings) (*Block, error) {
	layers := flatten(s.Layers)
	if len(layers) == 0 || slices.Contains(layers, nil) {
		return nil, errors.New("it has no layers, or a nil one")
	}
	whitens := slices.ContainsFunc(whiten.Splits(layers...), func(part whiten.Split) bool { return part.Expansion })
	if !simd.Finite(s.Ridge) || s.Ridge != 0 && !whitens {
		return nil, setting.Invalid("Ridge", s.Ridge, "be finite, and applies only to a stage that has an expansion")
	}
	first := 0
	if s.Replay != nil {
		below, layers, first = s.Replay.Input, slices.Concat(s.Replay.layers, layers), len(s.Replay.layers)
	}
	block := &Block{Part: trainer.Part{Name: s.Name}, input: below, layers: layers}
	t := starter{b, s, block, random.New(random.Seed(b.trainer.Seed, s.Name), random.Weights)}
	for i := first; i < len(layers); i++ {
		if err := t.begin(ctx, i); err != nil {
			return nil, err
		}
	}
	return block, block.complete()
}

// Forget frees the cached features.
func (b *Builder) Forget() {
	if b.latest != nil {
		b.latest.Cached.Close()
		b.latest = nil
	}
}

// begin starts layer i, and decides how to train the split layers within it.
func (t starter) begin(ctx context.Context, i int) error {
	b, layer := t.block, t.block.layers[i]
	if hasNothingToStart(layer) {
		return nil // a sample would run every layer below, for nothing
	}
	before := whiten.Splits(layer)
	if err := t.start(ctx, i); err != nil {
		return err
	}
	after := whiten.Splits(layer)
	if len(after) == 0 {
		return nil
	}
	w, err := forward.Wire(b.layers[:i+1], b.input.Dtype, b.input.Shape)
	if err != nil {
		return err
	}
	// All are placed before any is started again, since that changes what the later ones took their centres from.
	var places []place
	for j, part := range after {
		if part.Linear.Weights == nil || part.Linear.Bias == nil || w.InputOf(part.Linear.Weights) == nil {
			continue
		}
		var unstarted whiten.Split // as it is if the layer made it while starting
		if len(before) == len(after) {
			unstarted = before[j]
		}
		p, err := t.place(ctx, w, i, part, unstarted)
		if err != nil {
			return err
		}
		_, p.whole = whiten.SplitOf(layer)
		p.whole = p.whole && j == 0
		p.last = j == len(after)-1 && !slices.ContainsFunc(b.layers[i+1:], func(l nodes.Layer) bool { return !hasNothingToStart(l) })
		places = append(places, p)
	}
	for _, p := range places {
		if err := t.arrange(ctx, p); err != nil {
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
	wanted, undo := centersWanted(layer), unstarter(layer)
	size := input.SampleSize()
	if t.trainer.Exact {
		size = max(size, wanted)
	}
	if len(input.Shape) == 3 && needsFewImages(layer) {
		size = min(size, fewImages)
	}
	sample, err := input.Gather(ctx, t.trainer.Sample(size))
	if err != nil {
		return err
	}
	if err := (nodes.Sequence{layer}).Start(sample, t.rng); err != nil || t.trainer.Exact || undo == nil {
		return err
	}
	// The rows have settled the kernels, whose bandwidth means would understate. The centres now start again, from means.
	for _, step := range undo {
		step()
	}
	means, err := t.trainer.CenterRows(ctx, cmp.Or(wanted, size))
	if err == nil {
		sample, err = input.Gather(ctx, means)
	}
	if err != nil {
		return err
	}
	return nodes.Sequence{layer}.Start(sample, t.rng)
}

// unstarter returns the functions that undo the start of each layer that has yet to take its centres from a sample, but for its kernel.
func unstarter(outer nodes.Layer) (undo []func()) {
	for layer := range nodes.Walk(outer) {
		d := nodes.Describe(layer)
		if centers := d.Tensors["centers"]; centers == nil || *centers != nil {
			continue
		}
		for _, held := range d.Tensors {
			before := *held
			undo = append(undo, func() { *held = before })
		}
		for _, number := range d.Ints {
			before := *number
			undo = append(undo, func() { *number = before })
		}
	}
	return undo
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
