package tabular

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/calibrate"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gonum.org/v1/gonum/floats"
)

// A branch is a regime's network, and what is known of its errors.
type branch struct {
	regime
	layers      []nodes.Layer
	stages      []model.Stage
	validations []model.Validation // one, or none if no row was left out
	calibration *conformal.Part
	useless     error // says that it is no better than a constant
}

// finish calibrates the blend, and returns it as a branch.
func (f *fitting) finish(ctx context.Context, ensembles []*ensemble) (b branch, err error) {
	began, blended, t := time.Now(), mix(ensembles), f.scored.counted()
	add(blended, -1, f.luck)
	b.regime = f.regime
	for _, e := range ensembles {
		b.stages = append(b.stages, f.stageOf(e))
	}
	last, baseline := f.score(blended), f.score(zeros(blended.Rows, blended.Cols)).Loss
	predicted, bias := f.decode(blended, f.scored), f.scaling.Mean
	var slopes, odds matrix
	var top []nodes.Layer
	if t.Classes == nil {
		bias = f.smearing(blended, f.scored)
		b.calibration, err = f.calibrate(ctx, predicted)
	} else if slopes, odds, err = f.logistic(ctx); err == nil {
		top, predicted = calibrate.Fit(f.evidence(), predicted, odds.Data, f.dtype())
		rows := metrics.Rows(t, metrics.Softmax(predicted, t.Outputs, 1))
		last = model.Stage{Loss: metrics.LogLoss.Of(rows), Error: metrics.Error.Of(rows)}
		baseline = metrics.LogLoss.Of(metrics.Rows(t, slices.Repeat(t.Scaling().Mean, t.Len())))
	}
	if last.Loss > 0.99*baseline && baseline > 0 {
		b.useless = errors.Errorf("it has learnt next to nothing for %s (its loss is %.3g, and a constant guess has %.3g): "+
			"the columns may say little about the label", f.Regime, last.Loss, baseline)
	}
	if f.honest {
		b.validations = []model.Validation{f.validation(predicted)}
	}
	if err == nil && f.Regime == holdout.LaterDates && f.heldOut != nil && f.options.Validation == nil && !f.Stopped() {
		err = f.refit(ctx, ensembles)
	}
	last.Name, last.Duration, last.Curve = "blend", time.Since(began), []model.Epoch{{Loss: last.Loss, Validation: last.Error}}
	b.layers, b.stages = append(f.layers(ensembles, slopes, bias), top...), append(b.stages, last)
	for i := range b.stages {
		b.stages[i].Validated = f.honest
	}
	return b, err
}

// logistic returns the slopes of a logistic regression on the codes, and its logits for the scored rows.
// Where there is none, the slopes are zeros and the logits empty.
func (f *fitting) logistic(ctx context.Context) (slopes, logits matrix, err error) {
	var l *calibrate.Logistic
	if f.heldOut != nil || slices.Max(f.scored.at) < f.sample.Rows {
		t, trend := f.training.head(f.sample.Rows), fitted
		if t.times != nil {
			trend = noTrend
		}
		_, gains := f.view(trend).Gains()
		l, err = calibrate.FitLogistic(ctx, f.Monitor, t.Task, f.sample, coding.Normalize(f.sample, gains, 1), t.blocks())
	}
	switch {
	case l == nil:
		return zeros(f.sample.Cols, f.scored.Outputs), matrix{}, err
	case f.heldOut == nil:
		return l.Slopes, l.OutOfFold.Select(f.scored.at), nil
	}
	codes, err := f.heldOut.codes(ctx, f.coding, 0, f.heldOut.Len())
	return l.Slopes, compute.Product(codes.N(), l.Slopes.N()), err
}

// decode returns some predictions for a table in the targets' own units or, for classes, as rough probabilities.
func (f *fitting) decode(predicted matrix, t *table) []float64 {
	outputs, shifts := simd.CopyAs[float64](predicted), f.smearing(predicted, t)
	for i := range outputs.Rows {
		floats.Add(outputs.Row(i), shifts)
	}
	return f.scaling.Decode(outputs.Data)
}

// smearing returns what to add to the outputs so that they predict the mean. On a logarithmic scale they give the median.
// It leaves out any bias of theirs on that scale, which in a forecast is chance.
func (f *fitting) smearing(predicted matrix, t *table) []float64 {
	shifts, scaled := make([]float64, t.Outputs), t.targets(f.scaling)
	for j, unit := range f.scaling.Unit {
		var truth, guess, bias float64
		for row := 0; unit > 0 && row < t.Len(); row++ {
			target, output := float64(scaled.Row(row)[j]), float64(predicted.Row(row)[j])
			truth += t.Weights[row] * math.Exp(target*f.scaling.Scale[j])
			guess += t.Weights[row] * math.Exp(output*f.scaling.Scale[j])
			bias += t.Weights[row] * (target - output)
		}
		if unit > 0 {
			shifts[j] = max(0, math.Log(truth/guess)/f.scaling.Scale[j]-bias/floats.Sum(t.Weights))
		}
	}
	return shifts
}

// score gives some predictions' mean squared error on the scaled targets as their loss, beside their error or RMSE.
func (f *fitting) score(predicted matrix) model.Stage {
	t, residuals := f.scored, f.scored.targets(f.scaling)
	add(residuals, -1, predicted)
	return model.Stage{
		Loss:  inner(residuals, residuals, t.Weights) / floats.Sum(t.Weights) / float64(t.Outputs),
		Error: metrics.Main(t.Task).Of(metrics.Rows(t.counted(), f.decode(predicted, t))),
	}
}

// stageOf gives an ensemble's marginal likelihood as its curve's loss.
func (f *fitting) stageOf(e *ensemble) model.Stage {
	predicted := e.predicted
	if e.total.Data != nil {
		predicted = e.total
	}
	s := f.score(predicted)
	s.Name, s.Duration = e.name, e.duration
	for _, epoch := range e.machines[0].Curve {
		s.Curve = append(s.Curve, model.Epoch{Loss: epoch.Loss, Validation: s.Error})
	}
	return s
}
