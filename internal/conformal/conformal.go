// Package conformal gives a regression its intervals, by split conformal prediction.
//
// Each validation row gets a score: its residual, over the residual that is expected of such a row.
// The interval at a level is the residual expected of a new row, times that quantile of the scores.
package conformal

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// ErrUncalibrated is the cause of an error when a regression is asked for intervals that it does not have.
var ErrUncalibrated = errors.New("too few held-out rows for intervals")

// A Calibration is what a regression knows of its own errors. It has a part for each kind of row that was validated.
// The first serves the rows that lie beyond no other part's boundary. A row beyond several gets the widest interval.
type Calibration struct{ parts []*Part }

// Of joins some parts.
func Of(parts ...*Part) *Calibration { return &Calibration{parts} }

// A Part calibrates one kind of row.
type Part struct {
	expected *residualScale
	scores   *mat.Dense // (targets, validation rows), each row ascending
	boundary *holdout.Boundary
	horizon  *Horizon
}

// A Sample is some validation rows, and what they were predicted to be by fits that lacked them.
type Sample struct {
	X *tensor.Dense
	task.Task
	Predicted []float64
	Scaling   task.Scaling // residuals are measured on its scale

	// Blocks, if set, numbers the rows whose errors go together. They say nothing of each other's expected error.
	Blocks []int
	// Ignored lists the features that say nothing of the error, such as one in which every new row is far from training.
	Ignored  []int
	Boundary *holdout.Boundary
	// Horizon, if set, widens the intervals of later rows. Ahead says how far each row was from its fit's last.
	Horizon *Horizon
	Ahead   []float64
}

// SampleOf returns a set's rows, not yet predicted, as those of the regime that the set is validated for.
// Later rows count as forecasts from the first of them.
func SampleOf(data *dataset.Set, t task.Task, scaling task.Scaling) Sample {
	s := Sample{X: data.X, Task: t, Scaling: scaling, Blocks: data.Groups}
	group, time := holdout.Features(data)
	if s.Ignored = slices.Concat(group, time); time == nil {
		return s
	}
	s.Ahead = dense.Column(data.X, time[0])
	first := slices.Min(s.Ahead)
	if data.IsSeries() {
		s.Blocks = holdout.Stretches(data.Times)
	}
	floats.AddConst(-first, s.Ahead)
	s.Horizon = &Horizon{Feature: time[0], Last: first}
	return s
}

// mostRows is enough to place a level of 0.9 within 0.003.
const mostRows = 10000

// Fit calibrates on the rows that have some weight.
func Fit(ctx context.Context, s Sample) (*Part, error) {
	rows := random.Subset(task.Counted(s.Len(), s.Weights), mostRows)
	predicted := selectRows(mat.NewDense(s.Len(), s.Outputs, s.Scaling.Warp(slices.Clone(s.Predicted))), rows)
	sizes := mat.NewDense(len(rows), s.Outputs, s.Scaling.Warp(s.Select(rows).Targets))
	sizes.Sub(sizes, predicted)
	p, blocks := &Part{boundary: s.Boundary, scores: mat.NewDense(s.Outputs, len(rows), nil)}, rows
	if s.Blocks != nil {
		blocks = dense.Pick(s.Blocks, rows)
	}
	caution := cautionFor(sizes, blocks)
	sizes.Apply(func(_, _ int, residual float64) float64 { return math.Abs(residual) }, sizes)
	if s.Horizon != nil && slices.Max(s.Ahead) > 0 {
		p.horizon = s.Horizon.fit(sizes, dense.Pick(s.Ahead, rows))
	}
	leastReach := 0.01 // or, where rows repeat, the slightest novelty would count as far
	if p.horizon != nil {
		leastReach = 4 // a trend takes the predictions far away, which the horizon allows for
	}
	expected, ofRows, err := newResidualScale(ctx, dense.Select(s.X, rows), predicted, sizes, blocks, s.Ignored, leastReach)
	if err != nil {
		return nil, err
	}
	p.expected = expected
	sizes.DivElem(sizes, ofRows)
	sizes.Scale(caution, sizes)
	for j := range s.Outputs {
		p.scores.SetRow(j, ranked(mat.Col(nil, j, sizes), dense.Pick(s.Weights, rows)))
	}
	return p, nil
}

// cautionFor returns what widens intervals whose residuals go together in a few blocks, and so tell little of their spread.
// It is about Student's t over the normal quantile at a level of 0.9, with Satterthwaite's degrees of freedom.
func cautionFor(residuals *mat.Dense, blocks []int) float64 {
	_, targets := residuals.Dims()
	members := dense.Members(blocks)
	var shared float64 // the part of the squared residuals that a block's rows have in common
	for j := range targets {
		column, between := mat.Col(nil, j, residuals), 0.0
		for _, rows := range members {
			own := dense.Pick(column, rows)
			between += (math.Pow(floats.Sum(own), 2) - floats.Dot(own, own)) / float64(max(1, len(rows)-1))
		}
		shared += max(0, between) / cmp.Or(floats.Dot(column, column), 1) / float64(targets)
	}
	return 1 + 1.2*shared*shared/float64(max(1, len(members)-2))
}

// ranked returns as many evenly spaced quantiles as there are weighted scores, which then count alike.
func ranked(scores, weights []float64) []float64 {
	order := make([]int, len(scores))
	floats.Argsort(scores, order)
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

// Bounds returns the low and high ends of the intervals around some rows' predictions.
func Bounds(
	ctx context.Context, c *Calibration, x *tensor.Dense, predicted *mat.Dense, scaling task.Scaling, level float64,
) (low, high []float64, err error) {
	switch {
	case !(level > 0 && level < 1):
		return nil, nil, errors.Errorf("the level is %v, but must lie between 0 and 1, as 0.9 does", level)
	case c == nil:
		return nil, nil, errors.Wrap(ErrUncalibrated, "the model was not calibrated")
	}
	n, targets := predicted.Dims()
	centres, radii := mat.NewDense(n, targets, scaling.Warp(slices.Clone(predicted.RawMatrix().Data))), mat.NewDense(n, targets, nil)
	served := make([]bool, n)
	for i, p := range slices.Backward(c.parts) {
		rows := slices.DeleteFunc(dense.Indices(n), func(row int) bool { return i == 0 && served[row] || i > 0 && !p.boundary.Beyond(x, row) })
		if len(rows) == 0 {
			continue
		}
		own, err := p.radii(ctx, dense.Select(x, rows), selectRows(centres, rows), level)
		if err != nil {
			return nil, nil, err
		}
		for k, row := range rows {
			served[row] = true
			for j, radius := range own.RawRowView(k) {
				radii.Set(row, j, max(radius, radii.At(row, j)))
			}
		}
	}
	low, high = make([]float64, n*targets), make([]float64, n*targets)
	floats.SubTo(low, centres.RawMatrix().Data, radii.RawMatrix().Data)
	floats.AddTo(high, centres.RawMatrix().Data, radii.RawMatrix().Data)
	return scaling.Unwarp(low), scaling.Unwarp(high), nil
}

// radii returns, for each row and target, the residual that it stays within with probability level.
func (p *Part) radii(ctx context.Context, x *tensor.Dense, predicted *mat.Dense, level float64) (*mat.Dense, error) {
	// A new row is as likely to rank at any of the rows + 1 places among the held-out ones.
	const rounding = 1e-9
	_, rows := p.scores.Dims()
	rank := max(1, int(math.Ceil(level*float64(rows+1)-rounding)))
	if rank > rows {
		return nil, errors.Wrapf(ErrUncalibrated, "the model was calibrated on %d rows, and a level of %v takes %.0f",
			rows, level, math.Ceil(level/(1-level)*(1-rounding)))
	}
	radii, err := p.expected.at(ctx, x, predicted)
	radii.Apply(func(row, j int, expected float64) float64 {
		return expected * p.scores.At(j, rank-1) * p.horizon.at(x, row)
	}, radii)
	return radii, err
}

func selectRows(m *mat.Dense, rows []int) *mat.Dense {
	return dense.ToMat(dense.Select(dense.OfMat(m), rows))
}
