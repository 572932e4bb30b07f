package tabular

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mercer/mercer/tabular/internal/glm"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// An ensemble is machines whose metrics are learnt in the same way, and whose predictions are averaged.
//
// Leaving a row out of the solve does not take it out of the metric, which can fit noise too. So each of several
// machines learns its metric without some of the folds, and alone predicts those when it is scored.
type ensemble struct {
	name   string
	size   int
	method metric.Method
	trend  trend
	apart  bool // see metric.Sample
	joint  bool // its machines are fitted together with the additive terms
}

func (f *fitting) ensembles() []ensemble {
	small, size := f.training.Len() <= metric.SmallTable, 1
	if small {
		size = 3
	}
	columns, directions, values := metric.ByColumns, metric.ByDirections, metric.ByValues
	switch {
	case f.Regime == holdout.NewGroups:
		t, ofValues := fitted, fitted
		if f.forecasts() {
			t, ofValues = level, slope
		}
		if f.heldOut == nil { // a metric that has seen a group gives it away, however many rows there are
			size = max(size, 2)
		}
		return []ensemble{
			{name: "columns", size: size, method: columns, trend: t},
			{name: "values", size: size, method: values, trend: ofValues},
			{name: "groups", size: size, method: values, trend: t, apart: true},
		}
	case f.forecasts():
		return []ensemble{
			{name: "level", size: size, method: columns, trend: level},
			{name: "steady", size: size, method: columns},
			{name: "slope", size: size, method: values, trend: slope},
			{name: "surface", size: size, method: columns, trend: surface},
		}
	case small:
		return []ensemble{
			{name: "columns", size: size, method: columns, trend: fitted, joint: true},
			{name: "directions", size: size, method: directions, trend: fitted},
			{name: "values", size: size, method: values, trend: fitted},
		}
	case f.training.Len() <= metric.LargeTable:
		size = 2
	}
	return []ensemble{{name: "columns", size: 1, method: columns, trend: fitted, joint: true}, {name: "directions", size: size, method: directions, trend: fitted}}
}

// machineName tells a machine from those of the other regimes, in the checkpoint and in progress.
func (f *fitting) machineName(e ensemble, i int) string {
	if f.Regime == holdout.NewRows {
		return fmt.Sprint(e.name, " ", i+1)
	}
	return fmt.Sprint(e.name, " ", i+1, " for ", f.Regime)
}

// train returns a member for each loss, if all the ensemble's machines were fitted.
func (f *fitting) train(ctx context.Context, e ensemble) (members []*member, err error) {
	began := time.Now()
	for i := range e.size {
		m := &machine{name: f.machineName(e, i), folds: f.folds, joint: e.joint}
		if m.Layer, err = f.learnMetric(ctx, e, i); err != nil {
			return nil, err
		}
		scores := func(row int) bool { return f.ofRow[row]%e.size == i }
		if f.width() > 1 && f.heldOut == nil { // the fits of other folds would then cost much
			m.folds = f.only(scores)
		}
		fits, err := f.solve(ctx, m)
		if err != nil {
			return nil, err
		}
		for k, fit := range fits {
			if i == 0 {
				members = append(members, &member{name: e.name + fit.name, logistic: fit.logistic, predicted: zeros(len(f.held), f.all.Outputs)})
			}
			members[k].include(fit, m.held, 1/float32(e.size), scores, f.heldOut != nil)
		}
	}
	for _, m := range members {
		m.duration = time.Since(began) / time.Duration(len(members))
	}
	return members, nil
}

// include adds a share of one machine's fit. Unless all the machines score the same rows, it takes those that this one scores.
func (m *member) include(fit *member, held []glm.Held, share float32, scores func(row int) bool, shared bool) {
	for _, p := range fit.pieces {
		p.coefficients.Scale(share)
		m.pieces = append(m.pieces, p)
	}
	if !shared {
		share = 1
	}
	for i, h := range held {
		if shared || scores(h.Row) {
			add(m.predicted.Band(h.Place, 1), share, fit.predicted.Band(i, 1))
		}
	}
}

func (f *fitting) learnMetric(ctx context.Context, e ensemble, i int) (metric.Layer, error) {
	name := f.machineName(e, i)
	if layer, known := f.checkpoint.State.Metrics[name]; known {
		return layer, nil
	}
	rows := slices.DeleteFunc(dense.Indices(f.sample.Rows), func(row int) bool { return e.size > 1 && f.ofRow[row]%e.size == i })
	if len(rows) == 0 { // there is one group
		rows = dense.Indices(f.sample.Rows)
	}
	sample := f.sampleFor(name, f.view(e.trend), rows)
	sample.Apart = e.apart
	layer, err := e.method(ctx, sample)
	if err == nil {
		err = f.Continue(ctx)()
	}
	if err == nil {
		f.checkpoint.State.Metrics[name] = layer
		f.checkpoint.Changed()
	}
	return layer, err
}

// sampleFor returns some of the sampled rows, for a metric to be learnt from.
func (f *fitting) sampleFor(name string, view *coding.Coding, rows []int) metric.Sample {
	return metric.Sample{
		Name: name, Monitor: f.Monitor, Rand: random.New(random.Seed(f.options.Seed, name), random.Sample), Cholesky: &f.cholesky,
		Coding: view, Codes: f.sample.Select(rows), Targets: f.targets.Select(rows), Weights: dense.Pick(f.training.Weights, rows),
		Groups: dense.Pick(f.training.groups, rows), All: f.sample, TableRows: f.training.Len(),
	}
}
