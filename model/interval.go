package model

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// ErrUncalibrated is the cause of an error when a regression is asked for intervals that it does not have.
var ErrUncalibrated = conformal.ErrUncalibrated

var errClassifier = errors.New("intervals apply only to regression: a classifier has its probabilities")

// A Calibration is what a regression knows of its own errors, by split conformal prediction. [Model.Calibrate] makes one.
type Calibration = conformal.Calibration

// Calibrate returns a copy of a regression that has intervals. It takes rows that the fit did not use, with their
// targets, and nil residuals. The model keeps none of them, but up to 1000 rounded means of three or more.
// If they are a series, they should be the latest: intervals then widen with the time since the first of them.
//
// A trainer that knows each training row's leave-one-out residual passes those rows instead,
// with their residuals: target minus prediction, in the targets' shape and units.
func (m *Model) Calibrate(ctx context.Context, held *dataset.Set, residuals *tensor.Dense) (_ *Model, err error) {
	defer func() { err = setting.InCall(err, "model.Calibrate") }()
	if m.spec.Classes != nil {
		return nil, errClassifier
	}
	t, err := task.For(held, nil, m.outputs())
	if err != nil {
		return nil, err
	}
	s := conformal.SampleOf(held, t, m.spec.scaling())
	if s.X, err = m.spec.rows(held.X); err != nil {
		return nil, err
	}
	if s.Predicted, err = m.heldOutValues(ctx, s, residuals); err != nil {
		return nil, err
	}
	part, err := conformal.Fit(ctx, s)
	if err != nil {
		return nil, err
	}
	calibrated := *m
	calibrated.spec.Calibration = conformal.Of(part)
	return &calibrated, nil
}

// heldOutValues returns a sample's predictions: the model's own, or those that have the given residuals.
func (m *Model) heldOutValues(ctx context.Context, s conformal.Sample, residuals *tensor.Dense) ([]float64, error) {
	if residuals == nil {
		values, err := m.values(ctx, s.X)
		if err != nil {
			return nil, err
		}
		return values.RawMatrix().Data, nil
	}
	residuals, err := dense.Contiguous(residuals)
	if err != nil {
		return nil, errors.Wrap(err, "the residuals")
	}
	if residuals.Dims() == 0 || dense.Len(residuals) != s.Len() || dense.RowSize(residuals) != s.Outputs || dense.FirstNonFinite(residuals) >= 0 {
		return nil, errors.Errorf("the residuals, of shape %v, must be finite and %d to each of %d rows", residuals.Shape(), s.Outputs, s.Len())
	}
	return floats.SubTo(make([]float64, len(s.Targets)), s.Targets, dense.Float64s(residuals)), nil
}

// PredictInterval is [Model.Predict], and also sets each prediction's Low and High. Of rows like those that
// the model was calibrated on, about the share level, such as 0.9, have their target between the two.
func (m *Model) PredictInterval(ctx context.Context, x *tensor.Dense, level float64) (_ []Prediction, err error) {
	defer func() { err = setting.InCall(err, "model.PredictInterval") }()
	if m.spec.Classes != nil {
		return nil, errClassifier
	}
	if x, err = m.spec.rows(x); err != nil {
		return nil, err
	}
	values, err := m.scores(ctx, x)
	if err != nil {
		return nil, err
	}
	predictions, n := m.predictions(x, values), m.outputs()
	low, high, err := conformal.Bounds(ctx, m.spec.Calibration, x, values, m.spec.scaling(), level)
	if err != nil {
		return nil, err
	}
	for i := range predictions {
		predictions[i].Low, predictions[i].High = low[i*n:][:n:n], high[i*n:][:n:n]
	}
	return predictions, nil
}
