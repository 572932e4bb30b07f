package model

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// ErrUncalibrated is the cause of an error when a regression is asked for intervals that it does not have.
var ErrUncalibrated = errors.New("too few held-out rows for intervals")

var errClassifier = errors.New("intervals apply only to regression: a classifier has its probabilities")

// A Calibration is what a regression knows of its own errors. [Model.Calibrate] makes one.
//
// It is split conformal prediction. Each held-out row gets a score: its residual, over the residual that is expected of
// such a row. The interval at a level is the residual expected of a new row, times that quantile of the scores.
type Calibration struct {
	expected *residualScale
	scores   *mat.Dense // (targets, held-out rows), each row ascending
}

// maxCalibrationRows is enough to place a level of 0.9 within 0.003.
const maxCalibrationRows = 10000

// Calibrate returns a copy of a regression that has intervals. It takes rows that the fit did not use, with their
// targets, and nil residuals. The model keeps up to 1000 of those rows, standardised, and saves them in its file.
//
// A trainer that knows each training row's leave-one-out residual passes those rows instead,
// with their residuals: target minus prediction, in the targets' shape and units.
func (m *Model) Calibrate(ctx context.Context, held *dataset.Set, residuals *tensor.Dense) (_ *Model, err error) {
	defer func() { err = setting.InCall(err, "model.Calibrate") }()
	if m.spec.Classes != nil {
		return nil, errClassifier
	}
	if err := held.Validate(); err != nil {
		return nil, err
	}
	rows := sampleOf(countedRows(held), maxCalibrationRows)
	some := held.Select(rows)
	x, err := m.spec.rows(some.X)
	if err != nil {
		return nil, err
	}
	targets, err := m.perTarget("targets", held.Targets, held.Len(), rows)
	if err != nil {
		return nil, err
	}
	predicted, sizes := new(mat.Dense), new(mat.Dense)
	if residuals == nil {
		if predicted, err = m.values(ctx, x); err == nil {
			sizes.Sub(targets, predicted)
		}
	} else if sizes, err = m.perTarget("residuals", residuals, held.Len(), rows); err == nil {
		predicted.Sub(targets, sizes)
	}
	if err != nil {
		return nil, err
	}
	sizes.Apply(func(_, _ int, residual float64) float64 { return math.Abs(residual) }, sizes)
	expected, ofHeld, err := newResidualScale(ctx, x, predicted, sizes)
	if err != nil {
		return nil, err
	}
	sizes.DivElem(sizes, ofHeld)
	c := &Calibration{expected, mat.NewDense(m.outputs(), len(rows), nil)}
	for j := range m.outputs() {
		c.scores.SetRow(j, ranked(mat.Col(nil, j, sizes), some.Weights))
	}
	calibrated := *m
	calibrated.spec.Calibration = c
	return &calibrated, nil
}

// perTarget checks that t has a finite number for each row and target, and returns some of its rows.
func (m *Model) perTarget(what string, t *tensor.Dense, total int, rows []int) (*mat.Dense, error) {
	t, err := dense.Contiguous(t)
	if err != nil {
		return nil, errors.Wrap(err, "the "+what)
	}
	if t.Dims() == 0 || dense.Len(t) != total || dense.RowSize(t) != m.outputs() || dense.FirstNonFinite(t) >= 0 {
		return nil, errors.Errorf("the %s, of shape %v, must be finite and %d to each of %d rows",
			what, t.Shape(), m.outputs(), total)
	}
	return matrixOf(dense.Select(t, rows)), nil
}

// ranked sorts the scores. With weights it returns as many evenly spaced quantiles, which then count alike.
func ranked(scores, weights []float64) []float64 {
	order := make([]int, len(scores))
	floats.Argsort(scores, order)
	if weights == nil {
		return scores
	}
	quantiles, step := make([]float64, len(scores)), floats.Sum(weights)/float64(len(scores))
	at, reached := 0, weights[order[0]]
	for i := range quantiles {
		for reached < (float64(i)+0.5)*step {
			at++
			reached += weights[order[at]]
		}
		quantiles[i] = scores[at]
	}
	return quantiles
}

// PredictInterval is [Model.Predict], and also sets each prediction's Low and High. Of rows like those that
// the model was calibrated on, about the share level, such as 0.9, have their target between the two.
func (m *Model) PredictInterval(ctx context.Context, x *tensor.Dense, level float64) (_ []Prediction, err error) {
	defer func() { err = setting.InCall(err, "model.PredictInterval") }()
	if m.spec.Classes != nil {
		return nil, errClassifier
	}
	factors, err := m.spec.Calibration.factors(level)
	if err != nil {
		return nil, err
	}
	if x, err = m.spec.rows(x); err != nil {
		return nil, err
	}
	values, err := m.scores(ctx, x)
	if err != nil {
		return nil, err
	}
	predictions := m.predictions(x, values)
	expected, err := m.spec.Calibration.expected.at(ctx, x, values)
	if err != nil {
		return nil, err
	}
	for i := range predictions {
		p, radii := &predictions[i], expected.RawRowView(i)
		floats.Mul(radii, factors)
		p.Low, p.High = slices.Clone(p.Values), slices.Clone(p.Values)
		floats.Sub(p.Low, radii)
		floats.Add(p.High, radii)
	}
	return predictions, nil
}

// factors returns, for each target, the score that a new row stays within with probability level.
func (c *Calibration) factors(level float64) ([]float64, error) {
	if !(level > 0 && level < 1) {
		return nil, errors.Errorf("the level is %v, but must lie between 0 and 1, as 0.9 does", level)
	}
	if c == nil {
		return nil, errors.Wrap(ErrUncalibrated, "the model was not calibrated")
	}
	// A new row is as likely to rank at any of the rows + 1 places among the held-out ones.
	const rounding = 1e-9
	_, rows := c.scores.Dims()
	rank := max(1, int(math.Ceil(level*float64(rows+1)-rounding)))
	if rank > rows {
		return nil, errors.Wrapf(ErrUncalibrated, "the model was calibrated on %d rows, and a level of %v takes %.0f",
			rows, level, math.Ceil(level/(1-level)*(1-rounding)))
	}
	return mat.Col(nil, rank-1, c.scores), nil
}
