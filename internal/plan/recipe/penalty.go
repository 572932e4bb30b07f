package recipe

import (
	"cmp"
	"context"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
)

// smallTable is the most rows for which penalties are compared. More rows overfit less, and cost more.
const smallTable = 3000

// A PenaltySearch fits a small table, after cross-validating its penalty. That shows how strong a penalty its noise calls for,
// and how far the model's probabilities can be trusted on rows that it has not seen.
type PenaltySearch struct {
	Data    *dataset.Set
	Options layerwise.Options
	// Factors on the default penalty are tried in turn, while each does better. They begin with 1.
	Factors []float64
	// Fit trains under the default penalty times a factor.
	Fit func(data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error)
	// Validates says that Fit holds rows out of the whole table, and so finds a temperature itself.
	Validates bool
}

// An outcome is the loss on the folds that were held out, for classes at the best temperature.
type outcome struct{ factor, loss, temperature float64 }

// Run returns the model of all the data. Images, and a run whose validation the caller has settled, are simply fitted.
func (p PenaltySearch) Run(ctx context.Context) (*model.Model, error) {
	const fewest = 30
	WarnOfExtremeTargets(p.Data, p.Options)
	if p.Data.Len() > smallTable {
		p.Factors = p.Factors[:1]
	}
	calibrates := p.Data.Labels != nil && !p.Validates
	settled := p.Options.Validation != nil || p.Options.Holdout != 0
	if settled || p.Data.X.Dims() > 2 || p.Data.Len() < fewest || len(p.Factors) == 1 && !calibrates {
		return p.Fit(p.Data, p.Options, 1)
	}
	best := outcome{factor: 1, loss: math.Inf(1)}
	for _, factor := range p.Factors {
		// A fold may fail where the whole does not, as when it lacks a class. Any other failure recurs below.
		o, err := p.try(ctx, factor)
		if err != nil || halt.Asked(p.Options.Stop) || o.loss >= best.loss {
			break
		}
		best = o
	}
	m, err := p.Fit(p.Data, p.Options, best.factor)
	if errors.Is(err, layerwise.ErrCollapsed) && best.factor != 1 {
		m, err = p.Fit(p.Data, Aside(p.Options, "again, with less penalty"), 1)
	}
	if err != nil || best.temperature == 0 {
		return m, err
	}
	spec := m.Spec()
	spec.Temperature = best.temperature
	return model.New(spec)
}

// unwarned drops the warnings of a model that is thrown away. The real one gives again those that hold for it.
func unwarned(options layerwise.Options) layerwise.Options {
	if report := options.Progress; report != nil {
		options.Progress = func(p layerwise.Progress) {
			if p.Warning == "" {
				report(p)
			}
		}
	}
	return options
}

// FoldTask is task.Of for the rows of one fold. Unlike a whole set's, they may all have the weight 0.
func FoldTask(fold *dataset.Set) (task.Task, error) {
	unweighted := *fold
	unweighted.Weights = nil
	t, err := task.Of(&unweighted)
	copy(t.Weights, fold.Weights)
	return t, err
}

// try holds out folds in turn, until enough rows have been scored.
func (p PenaltySearch) try(ctx context.Context, factor float64) (outcome, error) {
	const folds, enough = 4, 300
	var held task.Task
	var outputs []float64
	for fold := 0; fold < folds && held.Len() < enough; fold++ {
		training, heldOut, err := holdout.Fold(p.Data, folds, fold, p.Options.Seed)
		if err != nil || halt.Asked(p.Options.Stop) {
			return outcome{}, err
		}
		m, err := p.Fit(training, Aside(unwarned(p.Options), "cross-validating"), factor)
		if err != nil {
			return outcome{}, err
		}
		spec := m.Spec()
		out, outErr := m.Represent(ctx, heldOut.X, len(spec.Layers))
		t, err := FoldTask(heldOut)
		if err = cmp.Or(outErr, err); err != nil {
			return outcome{}, err
		}
		held = t.Concat(held)
		outputs = append(task.Scaling{Mean: spec.TargetMean, Scale: spec.TargetScale}.Decode(dense.Float64s(out)), outputs...)
	}
	if held.Classes == nil {
		return outcome{factor: factor, loss: metrics.RMSE.Of(metrics.Rows(held, outputs))}, nil
	}
	temperature, loss := metrics.Temperature(held.Weighted(p.Options.ClassWeights), outputs, metrics.Platt(held.Len()))
	return outcome{factor, loss, temperature}, nil
}
