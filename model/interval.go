package model

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// ErrUncalibrated is the cause of an error when a regression is asked for intervals that it does not have.
var ErrUncalibrated = conformal.ErrUncalibrated

var errClassifier = errors.New("intervals apply only to regression: a classifier has its probabilities")

// A Calibration is what a regression knows of its own errors, by split conformal prediction. [Model.Calibrate] makes one.
type Calibration = conformal.Calibration

// Calibrate returns a copy of the model that has [Model.Novelty], with the given rows for the ordinary ones, and for a
// regression intervals. It takes rows that the fit did not use, a regression's with their targets, and nil residuals.
// The model keeps none of them, but means of three or more. If they are a series, they should be the latest: intervals
// then widen with the time since the first of them. A classifier's probabilities stay as they are.
//
// A trainer that knows each training row's leave-one-out residual passes those rows instead,
// with their residuals: target minus prediction, in the targets' shape and units.
func (m *Model) Calibrate(ctx context.Context, held *dataset.Set, residuals *tensor.Dense) (_ *Model, err error) {
	defer func() { err = setting.InCall(err, "model.Calibrate") }()
	spec := m.spec
	if spec.Classes == nil {
		spec.Calibration, err = m.intervals(ctx, held, residuals)
	} else if err = novelty.Unlabelled(held).Validate(); residuals != nil {
		err = errClassifier
	}
	if err != nil {
		return nil, err
	}
	switch detector, err := spec.detector(ctx, held, residuals != nil); {
	case err != nil:
		return nil, err
	case detector != nil:
		spec.Detector = detector
	case spec.Classes != nil:
		return nil, errors.Errorf("it takes at least %d distinct rows", novelty.FewestRows)
	}
	return own(spec)
}

func (m *Model) intervals(ctx context.Context, held *dataset.Set, residuals *tensor.Dense) (*Calibration, error) {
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
	return conformal.Of(part), nil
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
func (m *Model) PredictInterval(ctx context.Context, x *tensor.Dense, level float64) ([]Prediction, error) {
	if level == 0 {
		return nil, errors.New("model.PredictInterval: the level is 0, but must lie between 0 and 1")
	}
	predictions, err := m.predict(ctx, x, Extras{Interval: level})
	return predictions, setting.InCall(err, "model.PredictInterval")
}

// bound sets the intervals of x's predictions, which have these values.
func (m *Model) bound(ctx context.Context, predictions []Prediction, x *tensor.Dense, values *mat.Dense, level float64) error {
	low, high, err := conformal.Bounds(ctx, m.spec.Calibration, x, values, m.spec.scaling(), level)
	for i, n := 0, m.outputs(); i < len(predictions) && err == nil; i++ {
		predictions[i].Low, predictions[i].High = low[i*n:][:n:n], high[i*n:][:n:n]
	}
	return err
}
