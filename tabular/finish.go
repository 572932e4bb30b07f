package tabular

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/calibrate"
	"gonum.org/v1/gonum/floats"
)

// A branch is a regime's network, and what is known of its errors.
type branch struct {
	regime
	layers      []nodes.Layer
	stages      []model.Stage
	validation  model.Validation
	calibration *conformal.Part
	useless     error // says that it is no better than a constant
}

// A blending is what a branch makes of its members' shares.
type blending struct {
	predicted []float64     // for the scored rows, in the targets' units or as probabilities
	stages    []model.Stage // of the members, and last of the blend
	bias      []float64     // of the least-squares scores
	top       []nodes.Layer
	baseline  float64 // the loss of a constant
}

// finish blends the members, and returns them as a branch.
func (f *fitting) finish(ctx context.Context, members []*member) (b branch, err error) {
	began := time.Now()
	var result blending
	if f.scored.Classes != nil {
		result = f.blendClasses(members)
	} else {
		result = f.blendTargets(members)
		if b.calibration, err = f.calibrate(ctx, result.predicted); errors.Is(err, conformal.ErrUncalibrated) {
			err = nil
		}
	}
	b.regime, b.validation, b.stages = f.regime, f.validation(result.predicted), result.stages
	b.layers = append([]nodes.Layer{f.network(members, result.bias)}, result.top...)
	for i, m := range append(members, &member{name: "blend", duration: time.Since(began)}) {
		s := &b.stages[i]
		s.Name, s.Duration, s.Validated, s.Curve = m.name, m.duration, true, []model.Epoch{{Loss: s.Loss, Validation: s.Error}}
	}
	if loss := b.stages[len(members)].Loss; loss > 0.99*result.baseline && result.baseline > 0 {
		b.useless = errors.Errorf("it has learnt next to nothing for %s (its loss is %.3g, and a constant guess has %.3g): "+
			"the columns may say little about the label", f.Regime, loss, result.baseline)
	}
	return b, err
}

// blendTargets blends a regression. If one member alone has a lower RMSE, the blend moves towards it until it has caught up.
func (f *fitting) blendTargets(members []*member) (b blending) {
	for _, m := range members {
		b.stages = append(b.stages, f.score(m.predicted))
	}
	blended := f.blend(members)
	best := lowest(b.stages, func(s model.Stage) float64 { return s.Error })
	for steps := 4; steps > 0 && b.stages[best].Error < f.score(blended).Error; steps-- {
		kept := 1 - 1/float32(steps)
		for _, m := range members {
			m.share *= kept
		}
		blended.Scale(kept)
		members[best].share += 1 - kept
		add(blended, 1-kept, members[best].predicted)
	}
	b.stages, b.baseline = append(b.stages, f.score(blended)), f.score(zeros(blended.Rows, blended.Cols)).Loss
	b.predicted, b.bias = f.decode(blended, f.scored), f.smearing(blended, f.scored)
	return b
}

// blendClasses blends the least-squares members, turns their scores into logits, and blends those with the logistic members'.
// If one member alone has a lower log loss, that takes the blend's place.
func (f *fitting) blendClasses(members []*member) (b blending) {
	t := f.scored.counted()
	squared := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.logistic })
	var curve calibrate.Curve
	var models [][]float64
	logitsOf := func(m *member) []float64 {
		if m.logistic {
			return simd.CopyAs[float64](m.predicted).Data
		}
		return curve.Logits(f.decode(m.predicted, f.scored))
	}
	stacked := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !m.logistic })
	ofSquares := &member{}
	if len(squared) > 0 {
		ofSquares.predicted, stacked = f.blend(squared), append(stacked, ofSquares)
		curve = calibrate.Fit(f.evidence(), f.decode(ofSquares.predicted, f.scored))
	}
	for _, m := range stacked {
		models = append(models, logitsOf(m))
	}
	stack := calibrate.FitStack(f.evidence(), models)
	for i, m := range stacked {
		m.share = float32(stack.Shares[i])
	}
	for _, m := range members {
		b.stages = append(b.stages, f.scoreLogits(logitsOf(m)))
	}
	logits := stack.Logits(models)
	if best := lowest(b.stages, func(s model.Stage) float64 { return s.Loss }); b.stages[best].Loss < f.scoreLogits(logits).Loss {
		alone(members, members[best])
		if ofSquares.share, logits = 1, logitsOf(members[best]); members[best].logistic {
			ofSquares.share = 0
		}
		clear(stack.Bias)
	}
	if ofSquares.share > 0 {
		beside := slices.ContainsFunc(members, func(m *member) bool { return m.logistic && m.share > 0 })
		b.bias, b.top = f.scaling.Mean, []nodes.Layer{curve.Layer(float64(ofSquares.share), beside, f.dtype())}
	} else {
		alone(squared, &member{})
	}
	b.top, b.stages = append(b.top, stack.Layer(f.dtype())), append(b.stages, f.scoreLogits(logits))
	b.predicted, b.baseline = metrics.Softmax(logits, t.Outputs, 1), metrics.Mean(t, slices.Repeat(t.Scaling().Mean, t.Len()), metrics.NegativeLogLikelihood)
	return b
}

func lowest(stages []model.Stage, score func(model.Stage) float64) (best int) {
	for i, s := range stages {
		if score(s) < score(stages[best]) {
			best = i
		}
	}
	return best
}

// alone gives one member the whole share.
func alone(members []*member, one *member) {
	for _, m := range members {
		m.share = 0
	}
	one.share = 1
}

func (f *fitting) scoreLogits(logits []float64) model.Stage {
	t, predicted := f.scored.counted(), metrics.Softmax(slices.Clone(logits), f.scored.Outputs, 1)
	return model.Stage{Loss: metrics.Mean(t, predicted, metrics.NegativeLogLikelihood), Error: metrics.ErrorOf(t, predicted)}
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
		Error: metrics.ErrorOf(t.counted(), f.decode(predicted, t)),
	}
}
