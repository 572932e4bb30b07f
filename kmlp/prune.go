package kmlp

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
)

// Prune returns the model with the fewest first-layer centres whose validation error is at most margin above
// m's; for regression the margin is in the targets' units. data and c must be those that m was trained with.
//
// It ranks the centres by how much of the layer's function each explains, and finds how many to keep by
// bisection, to within a tenth, training the network afresh each time. If none can go, it returns m.
func Prune(ctx context.Context, m *model.Model, data *dataset.Set, c Config, margin float64) (*model.Model, error) {
	pruned, err := prune(ctx, m, data, c, margin)
	return pruned, errors.Wrap(err, "kmlp.Prune")
}

func prune(ctx context.Context, m *model.Model, data *dataset.Set, c Config, margin float64) (*model.Model, error) {
	switch {
	case m == nil || len(m.Stages()) == 0 || !m.Stages()[0].Validated:
		return nil, errors.New("it needs a model that was trained with validation data: set Holdout or Validation")
	case !(margin >= 0):
		return nil, errors.Errorf("the margin is %v, but must not be negative", margin)
	}
	prepared, layers, err := expansions(m)
	if err != nil {
		return nil, err
	}
	c.Checkpoint, c.CheckpointEvery = "", 0
	d, err := newDesign(data, c)
	if err != nil {
		return nil, err
	}
	first := layers[0]
	d.Kernel, d.prepared, d.Depth = first.Kernel, prepared, cmp.Or(len(layers)-1, NoHidden)
	if len(layers) == 1 {
		d.HiddenLoss = nil // AutoDepth may have had one, and chosen no layer to use it on
	}
	rankingBytes := cmp.Or(c.Memory/8, 400<<20)
	ranking := compute.NewRanking(first.Kernel,
		simd.Dense(dense.Float64s(first.Centers), first.Count, dense.RowSize(first.Centers)),
		simd.Dense(dense.Float64s(first.Alpha), first.Count, first.Width), rankingBytes)

	best, tooFew, enough := m, 0, first.Count
	for enough-tooFew > max(1, enough/10) && !c.Stopped() {
		count := (tooFew + enough) / 2
		d.kept = dense.Select(first.Centers, ranking.Top(count))
		switch candidate, err := d.fit(ctx); {
		case err == nil && finalError(candidate) <= finalError(m)+margin:
			best, enough = candidate, count
		case err == nil || errors.Is(err, layerwise.ErrCollapsed):
			tooFew = count
		default:
			return nil, err
		}
	}
	return best, nil
}
