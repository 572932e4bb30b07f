package kmlp

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// chooseCenters spends the first layer's centres where they matter, as support vectors do: a small kernel
// machine is trained first, and rows are then sampled by how unsure it is of their class.
func (d *design) chooseCenters(ctx context.Context) error {
	const candidatesPerCenter = 20
	if d.Form != Fast || d.data.Labels == nil || d.Centers < 1000 || d.rows < 4*d.Centers {
		return nil
	}
	rng := rand.New(rand.NewPCG(d.Seed, 2))
	shuffle := func(rows []int) { rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] }) }
	rows, _ := d.Split(d.data)
	shuffle(rows)
	rows = rows[:min(len(rows), candidatesPerCenter*d.Centers)]
	pilot, err := d.pilot(ctx, rows)
	if err != nil {
		return errors.Wrap(err, "choosing centres")
	}

	// The rows with the smallest exponential draws, each divided by its weight, are a weighted sample without replacement.
	keys := make(map[int]float64, len(rows))
	for some := range slices.Chunk(rows, 4096) {
		predictions, err := pilot.Predict(ctx, d.data.Select(some).X)
		if err != nil {
			return err
		}
		for i, row := range some {
			keys[row] = rng.ExpFloat64() / math.Sqrt(1+1e-6-predictions[i].Values[d.data.Labels[row]])
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	rows = rows[:d.Centers]
	shuffle(rows)
	centers, err := pilot.Represent(ctx, d.data.Select(rows).X, len(d.prepared))
	if err == nil {
		d.kept = dense.Over(centers.Dtype(), centers.Raw, len(rows), dense.RowSize(centers))
	}
	return err
}

// pilot trains a small kernel machine on some of the rows.
func (d *design) pilot(ctx context.Context, rows []int) (*model.Model, error) {
	const pilotRows = 20000
	centers := min(d.Centers/4, 800)
	// The layers below are fitted to all the training rows, since the real network will share them.
	stack, err := layerwise.NewStack(d.data, d.aside("choosing centres"))
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, d.prepared...); err != nil {
		return nil, err
	}
	options := d.aside("choosing centres")
	options.Validation, options.Holdout = nil, -1
	rows = rows[:min(len(rows), pilotRows)]
	return layerwise.Fit(ctx, d.data.Select(rows), layerwise.Plan{Prepare: d.prepared, Output: layerwise.Stage{
		Layers: []nodes.Layer{&nodes.Expansion{Kernel: d.firstKernel(centers), Count: centers, Spread: recipe.OutputSpread}},
		Train:  recipe.Schedule(train.Config{}, train.Config{BatchSize: d.batch(), Rate: 0.5}, len(rows), 400, 1),
	}}, options)
}
