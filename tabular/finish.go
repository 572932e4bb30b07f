package tabular

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

// finish calibrates the blend, and returns it as a model.
func (f *fitting) finish(ctx context.Context, teams []*team) (*model.Model, error) {
	began := time.Now()
	if halt.Asked(f.Stop) {
		f.save()
	}
	blended := mix(teams)
	spec := model.Spec{
		Shape: dense.RowShape(f.data.X), Dtype: f.dtype(), Schema: f.data.Schema,
		Classes: slices.Clone(f.data.ClassNames()),
	}
	var last model.Stage
	if spec.Classes == nil {
		spec.Layers = f.layers(teams, matrix{}, make([]float64, blended.Cols))
		spec.TargetMean, spec.TargetScale = f.scaling.mean, f.scaling.deviation
		last = f.judgeResiduals(f.residuals(blended))
	} else {
		l, err := f.fitLogistic(ctx)
		if err != nil {
			return nil, err
		}
		if l == nil {
			l = &logistic{slopes: zeros(f.sample.Cols, blended.Cols)}
		}
		calibration, logits := calibrate(blended, l.judged, f.scaling.mean, f.judged)
		spec.Layers = append(f.layers(teams, l.slopes, f.scaling.mean), calibration...)
		last = f.judgeLogits(logits)
	}
	last.Name, last.Duration = "blend", time.Since(began)
	for _, t := range teams {
		spec.Stages = append(spec.Stages, f.judgeTeam(t))
	}
	last.Curve = []model.Epoch{{Loss: last.Loss, Validation: last.Error}}
	spec.Stages = append(spec.Stages, last)
	leftOut := f.judged.len() <= teams[0].machines[0].Alpha.Rows // as they are by an exact solve
	for i := range spec.Stages {
		spec.Stages[i].Layers, spec.Stages[i].Validated = len(spec.Layers), leftOut || f.heldOut != nil
	}
	if guess := f.guessLoss(); last.Loss > 0.99*guess && guess > 0 {
		f.warn(last.Name, "it has learnt next to nothing (its loss is %.3g, and a constant guess has %.3g): "+
			"the columns may say little about the label", last.Loss, guess)
	}
	return f.newModel(ctx, spec, blended)
}

// guessLoss returns the loss, on the judged rows, of predicting the mean or each class's share.
func (f *fitting) guessLoss() (loss float64) {
	if f.judged.labels == nil {
		return f.judgeResiduals(f.residuals(zeros(f.judged.len(), f.judged.outputs))).Loss
	}
	for i, label := range f.judged.labels {
		loss -= f.judged.weights[i] * math.Log(max(f.scaling.mean[label], 1e-12))
	}
	return loss / floats.Sum(f.judged.weights)
}

// newModel returns a model that knows where the training rows lay and, in regression, by how much it misses.
func (f *fitting) newModel(ctx context.Context, spec model.Spec, blended matrix) (*model.Model, error) {
	for rows := range slices.Chunk(f.training.rows, 1024) {
		if err := spec.Observe(dense.Select(f.training.x, rows)); err != nil {
			return nil, err
		}
	}
	m, err := model.New(spec)
	if err != nil || spec.Classes != nil || !spec.Stages[0].Validated {
		return m, err
	}
	t := f.judged
	held := &dataset.Set{X: dense.Select(t.x, t.rows), Targets: dense.Of(t.values, t.len(), t.outputs),
		Weights: t.weights}
	return m.Calibrate(ctx, held, dense.Of(f.residuals(blended).Data, t.len(), t.outputs))
}

// residuals returns the targets of the judged rows less some predictions of them, in the targets' own units.
// No row had a part in its own prediction, so they are errors such as new rows will have.
func (f *fitting) residuals(predictions matrix) simd.Matrix[float64] {
	targets, residuals := f.judged.targets(f.scaling), simd.Zeros[float64](predictions.Rows, predictions.Cols)
	for at, prediction := range predictions.Data {
		residuals.Data[at] = float64(targets.Data[at]-prediction) * f.scaling.deviation[at%residuals.Cols]
	}
	return residuals
}

// judgeResiduals gives the mean square of the standardised residuals as the loss, and the RMSE.
func (f *fitting) judgeResiduals(residuals simd.Matrix[float64]) (s model.Stage) {
	total := floats.Sum(f.judged.weights) * float64(residuals.Cols)
	for at, residual := range residuals.Data {
		square := f.judged.weights[at/residuals.Cols] * residual * residual / total
		deviation := f.scaling.deviation[at%residuals.Cols]
		s.Loss, s.Error = s.Loss+square/deviation/deviation, s.Error+square
	}
	s.Error = math.Sqrt(s.Error)
	return s
}

// judgeLogits gives the log loss, and the share of rows that are misclassified.
func (f *fitting) judgeLogits(logits simd.Matrix[float64]) (s model.Stage) {
	total := floats.Sum(f.judged.weights)
	for i, label := range f.judged.labels {
		row, weight := logits.Row(i), f.judged.weights[i]/total
		s.Loss += weight * (elementwise.LogSumExp(row) - row[label])
		if floats.MaxIdx(row) != label {
			s.Error += weight
		}
	}
	return s
}

// judgeTeam gives a team's squared error as its loss, and its marginal likelihood as its curve's.
func (f *fitting) judgeTeam(t *team) model.Stage {
	predictions := t.judged
	if t.total.Data != nil {
		predictions = t.total
	}
	s := f.judgeResiduals(f.residuals(predictions))
	if f.judged.labels != nil {
		scores := simd.Zeros[float64](predictions.Rows, predictions.Cols)
		for at, score := range predictions.Data {
			scores.Data[at] = float64(score) + f.scaling.mean[at%scores.Cols]
		}
		s.Error = f.judgeLogits(scores).Error
	}
	s.Name, s.Duration = t.name, t.duration
	for _, epoch := range t.machines[0].Curve {
		s.Curve = append(s.Curve, model.Epoch{Loss: epoch.Loss, Validation: s.Error})
	}
	return s
}
