package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/tabular/internal/metric"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
)

// pilot fits one quick machine to the first rows of a table. It returns their task, with each target as predicted without its row.
func (r *run) pilot(ctx context.Context, t *table, scaling task.Scaling) (predicted task.Task, err error) {
	const rows, centers = 1500, 500
	all := t.pick(dense.Indices(t.Len()))
	all.groups, all.times, all.at = nil, nil, dense.Indices(t.Len())
	quiet := *r
	quiet.Monitor, quiet.scaling, quiet.all = monitor.Monitor{Stop: r.Stop, Report: func(string, train.Progress) {}}, scaling, all.head(rows)
	if quiet.candidates = privacy.Distinct(t.x, quiet.all.rows, nil); len(quiet.candidates) < privacy.Crowd {
		quiet.candidates = quiet.all.rows // a pilot is not kept
	}
	f := &fitting{run: &quiet, regime: regime{Regime: holdout.NewRows}, rows: all, training: quiet.all}
	if err := f.prepare(ctx); err != nil {
		return predicted, err
	}
	m := &machine{folds: f.folds}
	if m.Layer, err = metric.ByValues(ctx, f.sampleFor("pilot", r.coding, dense.Indices(f.sample.Rows))); err != nil {
		return predicted, err
	}
	p, err := f.poolFor(ctx, m)
	if err == nil {
		err = f.setCenters(ctx, m, p, min(len(p.sets), centers))
	}
	if err != nil {
		return predicted, err
	}
	fit, err := f.fitMachine(ctx, m, false, false)
	if err != nil {
		return predicted, err
	}
	values := fit.residuals()
	values.Scale(-1)
	add(values, 1, f.targets)
	return task.Task{Outputs: t.Outputs, Targets: f.decode(values, t), Weights: t.Weights}, nil
}

// chooseScaling puts a target on a logarithmic scale if it spans orders of magnitude, or if a pilot does better so.
// Better is a lower RMSE, or one that is nearly as low with errors that grow with the target, as the likelihood shows.
func (r *run) chooseScaling(ctx context.Context) (task.Scaling, error) {
	const leastGain, fewestRows, scoredRows = 0.035, 30, 6000
	leastSpan, likelihoodWeight := 3.0, 0.1
	if r.data.IsSeries() { // growth compounds, which shows little within the known dates
		leastSpan, likelihoodWeight = 1.5, 2
	}
	plain := r.all.Scaling()
	if r.all.Classes != nil {
		return plain, nil
	}
	t, units := r.all.head(scoredRows), make([]float64, r.all.Outputs)
	copy(units, plain.Unit)
	logarithmic := slices.Clone(units)
	for j := range units {
		sorted := slices.Sorted(slices.Values(t.Column(j)))
		if units[j] == 0 && plain.NonNegative[j] && stats.Quantile(sorted, 0.98) > leastSpan*stats.Quantile(sorted, 0.02) {
			logarithmic[j] = task.LogUnit(sorted)
		}
	}
	if slices.Equal(logarithmic, units) || t.Len() < fewestRows {
		return plain, nil
	}
	before, beforeErr := r.pilot(ctx, t, plain)
	after, err := r.pilot(ctx, t, t.ScalingIn(logarithmic))
	if err = cmp.Or(beforeErr, err); err != nil {
		return plain, err
	}
	for j, unit := range logarithmic {
		if unit == units[j] {
			continue
		}
		targets, log := t.Column(j), task.Scaling{Unit: []float64{unit}}
		plainError, logError := floats.Distance(before.Column(j), targets, 2), floats.Distance(after.Column(j), targets, 2)
		likelihood := math.Log(plainError / floats.Distance(log.Warp(after.Column(j)), log.Warp(t.Column(j)), 2))
		for _, target := range targets { // the transform's slope
			likelihood -= math.Log(math.Hypot(target, unit)) / float64(t.Len())
		}
		if floats.Count(func(y float64) bool { return y == 0 }, targets) > t.Len()/20 {
			likelihood = 0 // a heap of zeros has no density
		}
		if math.Log(plainError/logError)+likelihoodWeight*likelihood > leastGain {
			units[j] = unit
		}
	}
	return r.all.ScalingIn(units), nil
}

// findSlips returns the rows whose target is a power of ten away from what the other rows predict.
// A long tail has such rows too, but more that lie between, so it keeps them all.
func (r *run) findSlips(ctx context.Context) (slips []int, err error) {
	const fewestRows, tail = 50, 0.08
	t := r.all.pick(dense.Indices(r.all.Len()))
	if t.Classes != nil || t.Len() < fewestRows || t.Scaling().Unit != nil {
		return nil, nil
	}
	suspect := false
	for j := range t.Outputs {
		sorted := slices.Sorted(slices.Values(t.Column(j)))
		low, high := stats.Quantile(sorted, tail), stats.Quantile(sorted, 1-tail)
		margin := high - low
		suspect = suspect || max(-sorted[0], sorted[len(sorted)-1]) > 2.5*max(-low, high) || sorted[0] > 0 && sorted[0] < low/2.5
		for row := range t.Len() { // so that the slips hardly pull the first pilot
			t.Target(row)[j] = min(max(t.Target(row)[j], low-margin/4), high+margin/4)
		}
	}
	// The second pilot has the suspects' targets replaced by the first one's predictions, and so is more precise.
	for round := 0; suspect && round < 2; round++ {
		predicted, err := r.pilot(ctx, t, t.ScalingIn(make([]float64, t.Outputs)))
		if err != nil {
			return nil, err
		}
		copy(t.Targets, r.all.Targets)
		slips = nil
		for j := range t.Outputs {
			guesses := predicted.Column(j)
			for _, row := range slipsAmong(t.Column(j), guesses, []float64{0.5, 0.7}[round]) {
				slips, t.Target(row)[j] = append(slips, r.originals[t.rows[row]]), guesses[row]
			}
		}
		suspect = slips != nil
	}
	slices.Sort(slips)
	return slices.Compact(slips), nil
}

// slipsAmong returns the targets that are far from their predictions, by nearly a power of ten.
// It returns none unless they are few, and at least the given share of all that are far.
func slipsAmong(targets, predicted []float64, share float64) (slips []int) {
	const far, tolerance = 9, 0.2 // median residuals, or six standard deviations; powers of ten
	residuals := floats.SubTo(make([]float64, len(targets)), targets, predicted)
	for row, residual := range residuals {
		residuals[row] = math.Abs(residual)
	}
	usual, outliers := stats.Quantile(slices.Sorted(slices.Values(residuals)), 0.5), 0
	for row, residual := range residuals {
		// A miss by less than half is no sign of a long tail, only of a precise fit.
		if power := math.Log10(targets[row] / predicted[row]); residual > far*usual && !(math.Abs(power) < tolerance) {
			if outliers++; math.Abs(power-math.Round(power)) < tolerance {
				slips = append(slips, row)
			}
		}
	}
	if float64(len(slips)) < share*float64(outliers) || 12*len(slips) > len(targets) {
		return nil
	}
	return slips
}

// dropSlips gives the rows with a slipped decimal point no weight, and says so.
func (r *run) dropSlips(ctx context.Context) error {
	const named = 8
	slips, err := r.findSlips(ctx)
	if slips == nil {
		return err
	}
	data, list := *r.data, ""
	data.Weights = slices.Repeat([]float64{1}, data.Len())
	copy(data.Weights, r.data.Weights)
	for row, original := range r.originals {
		if _, slipped := slices.BinarySearch(slips, original); slipped {
			data.Weights[row] = 0
		}
	}
	for _, row := range slips[:min(len(slips), named)] {
		list += fmt.Sprint(", ", row+1)
	}
	r.Warn("targets", errors.Errorf("left out %d of the rows, whose target is a power of ten away from what the others predict, "+
		"as by a slipped decimal point: see row %s", len(slips), list[2:]))
	r.data = &data
	r.all, _, err = r.split(r.data, r.wholeRule())
	return err
}
