package recipe

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/privacy"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// Capacity is the default number of centres for a layer whose features are cached.
// It grows with the data's features, because rows of few features are covered by few centres.
func Capacity(data *dataset.Set) int {
	return int(min(8000, max(2000, 500*math.Sqrt(float64(dense.RowSize(data.X))))))
}

// Crowd returns the fewest rows behind a centre.
func Crowd(options layerwise.Options) int {
	if options.Exact {
		return 1
	}
	return privacy.Crowd
}

// Aside returns the options for a short preliminary run, which a resumed run simply repeats.
func Aside(options layerwise.Options, name string) layerwise.Options {
	options.Checkpoint, options.CheckpointEvery = "", 0
	if report := options.Progress; report != nil {
		options.Progress = func(p layerwise.Progress) {
			p.Stage, p.Epoch, p.Epochs = name, 0, 0 // to the caller it is set-up
			report(p)
		}
	}
	return options
}

// pilotRows is how many rows the pilot trains on.
const pilotRows = 20000

// A Choice is of the centres of a first layer.
type Choice struct {
	Data     *dataset.Set
	Prepared []nodes.Layer // below that layer
	Kernel   kernel.Kernel // nil is the layer's default
	Count    int
	Options  layerwise.Options
}

// Centers spends the centres where they matter, as support vectors do: a small kernel machine is trained first,
// and rows are then sampled by how unsure it is of their class, and smoothed. It returns nil where a plain sample does as well.
func (c Choice) Centers(ctx context.Context) (*tensor.Dense, error) {
	const candidatesPerCenter = 20
	if c.Data.Labels == nil || c.Count < 1000 || TrainingRows(c.Data, c.Options) < 4*c.Count {
		return nil, nil
	}
	rng := random.New(c.Options.Seed, random.Centers)
	rows, _ := Holdout(c.Options).Rows(c.Data)
	x, _ := dense.Stored(c.Data.X) // it has been checked
	rows = privacy.Distinct(x, rows, c.Data.Copies())
	random.Shuffle(rows, rng)
	rows = rows[:min(len(rows), candidatesPerCenter*c.Count)]
	labels := c.Data.Labels
	if !slices.ContainsFunc(rows[:min(len(rows), pilotRows)], func(row int) bool { return labels[row] != labels[rows[0]] }) {
		return nil, nil // the other classes are too rare for the pilot to meet
	}
	pilot, err := c.pilot(ctx, rows)
	if err != nil {
		return nil, errors.Wrap(err, "choosing centres")
	}

	// The rows with the smallest exponential draws, each divided by its weight, are a weighted sample without replacement.
	keys := make([]float64, c.Data.Len())
	for some := range slices.Chunk(rows, 4096) {
		predictions, err := pilot.Predict(ctx, c.Data.Select(some).X)
		if err != nil {
			return nil, err
		}
		for i, row := range some {
			keys[row] = rng.ExpFloat64() / math.Sqrt(1+1e-6-predictions[i].Values[labels[row]])
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	centers, err := c.smooth(ctx, pilot, rows)
	if centers == nil {
		return nil, err
	}
	return dense.Select(centers, rng.Perm(dense.Len(centers))), nil
}

// smooth takes the first rows as seeds, and makes a centre of the rows of its class that are nearest to each.
func (c Choice) smooth(ctx context.Context, pilot *model.Model, rows []int) (*tensor.Dense, error) {
	var all []byte
	count, least := 0, Crowd(c.Options)
	for _, places := range dense.Members(dense.Pick(c.Data.Labels, rows)) {
		seeds, _ := slices.BinarySearch(places, c.Count)
		if seeds = min(seeds, len(places)/least); seeds == 0 {
			continue
		}
		points, err := pilot.Represent(ctx, c.Data.Select(dense.Pick(rows, places)).X, len(c.Prepared))
		if err != nil {
			return nil, err
		}
		cells := stats.Cells(dense.Matrix[float32](dense.As(tensor.Float32, points)), seeds, least)
		all, count = append(all, dense.Means(points, cells).Raw...), count+seeds
	}
	if count == 0 {
		return nil, nil
	}
	dt := dense.Precision(c.Data.X)
	return dense.Over(dt, all, count, len(all)/count/int(dt.Size())), nil
}

// pilot trains a small kernel machine on some of the rows.
func (c Choice) pilot(ctx context.Context, rows []int) (*model.Model, error) {
	options := Aside(c.Options, "choosing centres")
	// The layers below are fitted to all the training rows, since the real network will share them.
	stack, err := layerwise.NewStack(c.Data, options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, c.Prepared...); err != nil {
		return nil, err
	}
	options.Validation, options.Holdout = nil, -1
	rows = rows[:min(len(rows), pilotRows)]
	return layerwise.Fit(novelty.Skip(ctx), c.Data.Select(rows), layerwise.Plan{Prepare: c.Prepared, Output: layerwise.Stage{
		Layers: []nodes.Layer{&nodes.Expansion{Kernel: c.Kernel, Count: min(c.Count/4, 800), Spread: OutputSpread}},
		Train:  Schedule(train.Config{}, train.Config{BatchSize: 256, Rate: 0.5}, len(rows), 400, 1),
	}}, options)
}
