package tabular

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

// blocks numbers the rows whose errors go together: those of one group, or of one stretch of time.
func (t *table) blocks() []int {
	switch {
	case t.groups != nil:
		return t.groups
	case t.times != nil:
		return holdout.Stretches(t.times)
	}
	return dense.Indices(t.Len())
}

// evidence returns the scored rows for a calibration of classes. Rows that go together say less than their number.
func (f *fitting) evidence() task.Task {
	t := f.scored.counted()
	if f.Regime != holdout.NewRows {
		const leastShare = 0.25
		blocks := len(dense.Members(f.scored.blocks()))
		floats.Scale(max(leastShare, math.Sqrt(float64(blocks)/float64(t.Len()))), t.Weights)
	}
	return t
}

// calibrate returns the regime's part of a regression's intervals.
func (f *fitting) calibrate(ctx context.Context, predicted []float64) (*conformal.Part, error) {
	t := f.scored
	s := conformal.Sample{
		X: dense.Select(t.x, t.rows), Task: t.counted(), Predicted: predicted, Scaling: f.scaling, Blocks: t.blocks(), Boundary: f.boundary,
	}
	const fewRows = 6 // of a group
	switch {
	case f.Regime == holdout.NewGroups:
		s.Ignored = slices.Concat(f.group, f.drifts)
	case f.Regime == holdout.LaterDates:
		s.Ignored = f.drifts
	case f.all.groups != nil && f.all.Len() < fewRows*len(dense.Members(f.all.groups)):
		s.Ignored = dense.Indices(dense.RowSize(t.x)) // rows that are predicted from each other miss alike, so they would vouch
	}
	if f.Regime == holdout.LaterDates && f.time != nil && f.origins != nil {
		s.Horizon = &conformal.Horizon{Feature: f.time[0], Last: f.all.latest(f.time[0])}
		for i, origin := range f.origins {
			s.Ahead = append(s.Ahead, dense.At(t.x, t.rows[i], f.time[0])-dense.At(f.all.x, f.training.rows[origin], f.time[0]))
		}
	}
	return conformal.Fit(ctx, s)
}

// validation scores the regime as new rows would come: with their copies.
func (f *fitting) validation(predicted []float64) model.Validation {
	t, unit := f.scored.counted(), "group"
	if f.data.Schema != nil && f.data.Schema.Group != "" {
		unit = f.data.Schema.Group
	}
	_, method := recipe.Holdout(f.options).Method(f.set)
	switch {
	case f.heldOut != nil:
	case f.origins != nil && f.Regime == holdout.NewGroups:
		method = "predicting each late " + unit + " from those that began before"
	case f.origins != nil:
		method = "forecasting the latest rows from those before"
	case f.Regime == holdout.NewGroups:
		method = "cross-validation by " + unit
	default:
		method = "cross-validation"
	}
	if floats.Sum(f.training.copies) > 1.01*float64(f.training.Len()) {
		method += ", with copies merged"
	}
	if growth := f.growth(); growth != nil {
		t.Targets, predicted = slices.Clone(t.Targets), slices.Clone(predicted)
		floats.Mul(t.Targets, growth)
		floats.Mul(predicted, growth)
	}
	v := f.Validation(method, metrics.Batch{Task: t, Predicted: predicted, Groups: f.scored.groups, Times: f.scored.times})
	if f.Regime == holdout.NewRows && f.data.Groups != nil {
		v.For += " of known groups"
	}
	if f.Regime == holdout.NewRows && f.data.Times != nil {
		v.For += " among the known dates"
	}
	return v
}

// growth returns, for each scored row and target, how much the target has grown since the row was forecast.
// That counts only on a logarithmic scale, where errors grow with the target. It is nil if it counts for none.
func (f *fitting) growth() []float64 {
	if f.Regime != holdout.LaterDates || f.scaling.Unit == nil || f.origins == nil {
		return nil
	}
	all, outputs := f.all.byTime(), f.all.Outputs
	span := int(float64(all.Len()) * max(1.0/3, f.longestCycle)) // a whole cycle, or a season would pass for growth
	growth := slices.Repeat([]float64{1}, len(f.origins)*outputs)
	for j, unit := range f.scaling.Unit {
		if unit == 0 {
			continue
		}
		sums := floats.CumSum(make([]float64, all.Len()+1), append([]float64{0}, all.Column(j)...))
		level := func(end int) float64 { return (sums[end]-sums[max(0, end-span)])/float64(min(end, span)) + unit }
		for i, origin := range f.origins {
			growth[i*outputs+j] = level(all.Len()) / level(max(1, sort.SearchFloat64s(all.times, f.training.times[origin])))
		}
	}
	return growth
}
