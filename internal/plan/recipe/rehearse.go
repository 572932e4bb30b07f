package recipe

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

// smallTable is the most rows for which penalties are compared. More rows overfit less, and cost more.
const smallTable = 3000

// A Rehearsal fits a small table, first on parts of it. That shows how strong a penalty its noise calls for,
// and how far the model's probabilities can be trusted on rows that it has not seen.
type Rehearsal struct {
	Data    *dataset.Set
	Options layerwise.Options
	// Factors on the default penalty are tried in turn, while each does better. They begin with 1.
	Factors []float64
	// Fit trains under the default penalty times a factor.
	Fit func(data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error)
	// Validates says that Fit holds rows out of the whole table, and so finds a temperature itself.
	Validates bool
}

// An outcome is the loss on the parts that were held out, for classes at the best temperature.
type outcome struct{ factor, loss, temperature float64 }

// Run returns the model of all the data. Images, and a run whose validation the caller has settled, are simply fitted.
func (r Rehearsal) Run(ctx context.Context) (*model.Model, error) {
	const fewest = 30
	if r.Data.Len() > smallTable {
		r.Factors = r.Factors[:1]
	}
	calibrates := r.Data.Labels != nil && !r.Validates
	settled := r.Options.Validation != nil || r.Options.Holdout != 0
	if settled || r.Data.X.Dims() > 2 || r.Data.Len() < fewest || len(r.Factors) == 1 && !calibrates {
		return r.Fit(r.Data, r.Options, 1)
	}
	best := outcome{factor: 1, loss: math.Inf(1)}
	for _, factor := range r.Factors {
		// A part may fail where the whole does not, as when it lacks a class. Any other failure recurs below.
		o, err := r.try(ctx, factor)
		if err != nil || halt.Asked(r.Options.Stop) || o.loss >= best.loss {
			break
		}
		best = o
	}
	m, err := r.Fit(r.Data, r.Options, best.factor)
	if errors.Is(err, layerwise.ErrCollapsed) && best.factor != 1 {
		m, err = r.Fit(r.Data, Aside(r.Options, "again, with less penalty"), 1)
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

// try holds out folds in turn, until enough rows have been scored.
func (r Rehearsal) try(ctx context.Context, factor float64) (outcome, error) {
	const parts, enough = 4, 300
	folds, err := r.Data.Folds(parts, r.Options.Seed)
	if err != nil {
		return outcome{}, err
	}
	var m *model.Model
	var rows []int
	var outputs []float64
	for i := 0; i < parts && len(rows) < enough && !halt.Asked(r.Options.Stop); i++ {
		training := r.Data.Select(slices.Concat(slices.Concat(folds[:i]...), slices.Concat(folds[i+1:]...)))
		if m, err = r.Fit(training, Aside(unwarned(r.Options), "rehearsing"), factor); err != nil {
			return outcome{}, err
		}
		spec := m.Spec()
		out, err := m.Represent(ctx, r.Data.Select(folds[i]).X, len(spec.Layers))
		if err != nil {
			return outcome{}, err
		}
		for at, value := range dense.Float64s(out) {
			if j := at % dense.RowSize(out); spec.TargetMean != nil {
				value = value*spec.TargetScale[j] + spec.TargetMean[j]
			}
			outputs = append(outputs, value)
		}
		rows = append(rows, folds[i]...)
	}
	if rows == nil {
		return outcome{}, nil
	}
	return r.score(r.Data.Select(rows), outputs, factor), nil
}

func (r Rehearsal) score(held *dataset.Set, outputs []float64, factor float64) outcome {
	width, weights := len(outputs)/held.Len(), held.Weights
	if weights == nil {
		weights = slices.Repeat([]float64{1}, held.Len())
	}
	if held.Labels == nil {
		o := outcome{factor: factor}
		for at, target := range dense.Float64s(held.Targets) {
			o.loss += weights[at/width] * (outputs[at] - target) * (outputs[at] - target)
		}
		return o
	}
	// As in Platt's method, a little doubt in each label keeps separable rows from driving the temperature to zero.
	targets, doubt := make([]float64, len(outputs)), 1/float64(held.Len()+2)
	for i, label := range held.Labels {
		row, weight := targets[i*width:][:width], weights[i]
		if r.Options.ClassWeights != nil {
			weight *= r.Options.ClassWeights[label]
		}
		floats.AddConst(weight*doubt/float64(width), row)
		row[label] += weight * (1 - doubt)
	}
	best, scaled := outcome{loss: math.Inf(1)}, make([]float64, len(outputs))
	crossEntropy := elementwise.RowLoss[float64](elementwise.CrossEntropy[float64])
	for _, t := range floats.LogSpan(make([]float64, 49), 1.0/64, 64) {
		if loss := crossEntropy.Mean(floats.ScaleTo(scaled, 1/t, outputs), targets, nil, width, 0); loss < best.loss {
			best = outcome{factor, loss, t}
		}
	}
	return best
}
