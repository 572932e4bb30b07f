package tabular

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/tabular/internal/calibrate"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gonum.org/v1/gonum/floats"
)

// finish calibrates the blend, and returns it as a model.
func (f *fitting) finish(ctx context.Context, ensembles []*ensemble) (*model.Model, error) {
	began, blended, t := time.Now(), mix(ensembles), f.scored
	spec := model.Spec{Shape: dense.RowShape(t.x), Dtype: f.dtype(), Schema: f.schema, Classes: slices.Clone(t.Classes)}
	last := f.score(blended)
	baseline := f.score(zeros(blended.Rows, blended.Cols)).Loss
	if t.Classes == nil {
		spec.Layers = f.layers(ensembles, matrix{}, make([]float64, t.Outputs))
		spec.TargetMean, spec.TargetScale = f.scaling.Mean, f.scaling.Scale
	} else {
		slopes, odds, err := f.logistic(ctx)
		if err != nil {
			return nil, err
		}
		calibration, logits := calibrate.Fit(t.Task, f.decode(blended), odds.Data, f.dtype())
		spec.Layers = append(f.layers(ensembles, slopes, f.scaling.Mean), calibration...)
		rows := metrics.Rows(t.Task, metrics.Softmax(logits, t.Outputs, 1))
		last = model.Stage{Loss: metrics.LogLoss.Of(rows), Error: metrics.Error.Of(rows)}
		baseline = metrics.LogLoss.Of(metrics.Rows(t.Task, slices.Repeat(f.scaling.Mean, t.Len())))
	}
	for _, e := range ensembles {
		spec.Stages = append(spec.Stages, f.stageOf(e))
	}
	last.Name, last.Duration, last.Curve = "blend", time.Since(began), []model.Epoch{{Loss: last.Loss, Validation: last.Error}}
	spec.Stages = append(spec.Stages, last)
	for i := range spec.Stages {
		spec.Stages[i].Layers, spec.Stages[i].Validated = len(spec.Layers), f.honest
	}
	if last.Loss > 0.99*baseline && baseline > 0 {
		f.Warn(last.Name, errors.Errorf("it has learnt next to nothing (its loss is %.3g, and a constant guess has %.3g): "+
			"the columns may say little about the label", last.Loss, baseline))
	}
	return f.newModel(ctx, spec, blended)
}

// logistic returns the slopes of a logistic regression on the codes, and its logits for the scored rows.
// Where there is none, the slopes are zeros and the logits empty.
func (f *fitting) logistic(ctx context.Context) (slopes, logits matrix, err error) {
	var l *calibrate.Logistic
	if f.heldOut != nil || f.scored.Len() <= f.sample.Rows {
		gains := coding.Normalize(f.sample, f.coding.Gains(), 1)
		l, err = calibrate.FitLogistic(ctx, f.Monitor, f.training.head(f.sample.Rows).Task, f.sample, gains)
	}
	switch {
	case l == nil:
		return zeros(f.sample.Cols, f.scored.Outputs), matrix{}, err
	case f.heldOut == nil:
		return l.Slopes, l.OutOfFold.Band(0, f.scored.Len()), nil
	}
	codes, err := f.heldOut.codes(ctx, f.coding, 0, f.heldOut.Len())
	return l.Slopes, compute.Product(codes.N(), l.Slopes.N()), err
}

// newModel returns a model that knows where the training rows lay and, in regression, by how much it misses.
func (f *fitting) newModel(ctx context.Context, spec model.Spec, blended matrix) (*model.Model, error) {
	for rows := range slices.Chunk(f.training.rows, 1024) {
		if err := spec.Observe(dense.Select(f.training.x, rows)); err != nil {
			return nil, err
		}
	}
	m, err := model.New(spec)
	if err != nil || spec.Classes != nil || !f.honest {
		return m, err
	}
	t, residuals := f.scored, f.decode(blended)
	floats.SubTo(residuals, t.Targets, residuals)
	return m.Calibrate(ctx, t.Set(dense.Select(t.x, t.rows)), dense.Of(residuals, t.Len(), t.Outputs))
}

// decode returns some predictions in the targets' own units or, for classes, as rough probabilities.
func (f *fitting) decode(predicted matrix) []float64 {
	return f.scaling.Decode(simd.CopyAs[float64](predicted).Data)
}

// score gives some predictions' mean squared error on the scaled targets as their loss, beside their error or RMSE.
func (f *fitting) score(predicted matrix) model.Stage {
	t, residuals := f.scored, f.scored.targets(f.scaling)
	add(residuals, -1, predicted)
	return model.Stage{
		Loss:  inner(residuals, residuals, t.Weights) / floats.Sum(t.Weights) / float64(t.Outputs),
		Error: metrics.Main(t.Task).Of(metrics.Rows(t.Task, f.decode(predicted))),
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
