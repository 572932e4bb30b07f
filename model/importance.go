package model

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// An Importance says how much a model relies on one of the original columns.
type Importance struct {
	Column string `json:"column"`
	// Importance is by how much the log loss (in nats) or the RMSE rises when the column is shuffled among the rows.
	// It is near 0, and may be below it, for a column that does not help.
	Importance float64 `json:"importance"`
}

// Importances returns each column's importance on data, the greatest first. Give it rows that the model has not seen.
//
// Without labels or targets, the model's own predictions stand in for them. That measures how far a column moves the
// predictions, for better or worse. Columns that say the same share their importance, so each may seem to have little.
func (m *Model) Importances(ctx context.Context, data *dataset.Set) (_ []Importance, err error) {
	defer func() { err = setting.InCall(err, "model.Importances") }()
	// Each column takes one prediction for each trial. A wide table gets fewer, to bound the work.
	const fewestTrials, mostTrials, predictions = 256, 4096, 1 << 17
	trials := max(fewestTrials, min(mostTrials, predictions/len(m.columns)))
	sample, err := m.sample(data, trials)
	if err != nil {
		return nil, err
	}
	if sample.Len() < 2 {
		return nil, errors.New("a column cannot be shuffled among fewer than 2 rows")
	}
	scorer, err := m.newScorer(ctx, sample)
	if err != nil {
		return nil, err
	}
	importances, rounds := make([]Importance, len(m.columns)), trials/sample.Len()
	var donors []int // trial i gives row i % rows the value of row donors[i]
	rng := random.Fixed()
	for range rounds {
		donors = append(donors, rng.Perm(sample.Len())...)
	}
	done := stepper(ctx, len(m.columns))
	for i, c := range m.columns {
		rise, err := scorer.rise(ctx, c, donors)
		if err != nil {
			return nil, errors.Wrapf(err, "shuffling %q", c.Name)
		}
		importances[i] = Importance{c.Name, rise}
		done()
	}
	slices.SortStableFunc(importances, func(a, b Importance) int { return cmp.Compare(b.Importance, a.Importance) })
	return importances, nil
}

// sample returns at most so many of data's rows, ready for the network, whose columns are to be explained.
func (m *Model) sample(data *dataset.Set, most int) (*dataset.Set, error) {
	switch rows := data.Len(); {
	case len(m.spec.Shape) > 1:
		return nil, errors.New("the model takes images, which have no columns to explain")
	case rows == 0:
		return nil, errors.New("the data has no rows")
	case len(data.Labels) > 0 && len(data.Labels) != rows, data.Weights != nil && len(data.Weights) != rows,
		data.Targets != nil && (data.Targets.Dims() == 0 || dense.Len(data.Targets) != rows):
		return nil, errors.Errorf("the data's labels, targets or weights are not one for each of its %d rows", rows)
	}
	x, err := m.spec.rows(data.X)
	if err != nil {
		return nil, err
	}
	checked := *data
	if checked.X = x; len(checked.Classes) == 0 && checked.Targets == nil {
		checked.Classes = m.spec.Classes // as in Evaluate
	}
	sample := checked.Select(random.Subset(task.Counted(data.Len(), data.Weights), most))
	if sample.Len() == 0 {
		return nil, errors.New("every row has the weight 0")
	}
	return sample, nil
}

// A scorer gives the loss of a sample's rows when their columns are changed.
type scorer struct {
	*Model
	x       *tensor.Dense
	loss    func(row int, predicted []float64) float64 // the log loss, or the mean squared error
	weights []float64
	losses  []float64 // of the rows as they are
}

func (m *Model) newScorer(ctx context.Context, sample *dataset.Set) (*scorer, error) {
	predicted, err := m.values(ctx, sample.X)
	if err != nil {
		return nil, err
	}
	s := &scorer{Model: m, x: sample.X, weights: sample.Weights}
	if sample.Labels == nil && sample.Targets == nil {
		s.loss = func(row int, changed []float64) float64 { return m.divergence(predicted.RawRowView(row), changed) }
	} else if s.loss, err = m.lossOn(sample); err != nil {
		return nil, err
	}
	for row := range sample.Len() {
		s.losses = append(s.losses, s.loss(row, predicted.RawRowView(row)))
	}
	return s, nil
}

// lossOn returns the loss of a prediction for one of a set's rows. No shuffle changes it for a class that the model lacks.
func (m *Model) lossOn(data *dataset.Set) (func(row int, predicted []float64) float64, error) {
	t, err := task.For(data, m.spec.Classes, m.outputs())
	switch {
	case err != nil:
		return nil, err
	case t.Classes == nil:
		return func(row int, predicted []float64) float64 { return m.divergence(t.Target(row), predicted) }, nil
	case slices.Min(t.Labels) >= t.Outputs:
		return nil, errors.New("the model knows none of the data's classes")
	}
	return func(row int, predicted []float64) float64 {
		return metrics.NegativeLogLikelihood(metrics.Row{Predicted: predicted, Label: t.Labels[row]})
	}, nil
}

// divergence returns the expected loss of a prediction, if the truth is some targets or has some probabilities.
func (m *Model) divergence(truth, predicted []float64) (loss float64) {
	if m.spec.Classes == nil {
		return metrics.SquaredError(metrics.Row{Predicted: predicted, Target: truth})
	}
	for label, probability := range truth {
		loss += probability * metrics.NegativeLogLikelihood(metrics.Row{Predicted: predicted, Label: label})
	}
	return loss
}

// score returns the log loss or the RMSE of rows that have these losses.
func (s *scorer) score(losses []float64) float64 {
	if s.spec.Classes == nil {
		return math.Sqrt(max(0, stat.Mean(losses, s.weights)))
	}
	return stat.Mean(losses, s.weights)
}

// rise returns how much worse the score is when each trial's row takes its donor's value in a column.
func (s *scorer) rise(ctx context.Context, c column, donors []int) (float64, error) {
	count := len(s.losses)
	var rows, from []int
	for trial, donor := range donors {
		// Only the rows that change are predicted again, which in a sparse column is few.
		if row := trial % count; !bytes.Equal(c.cell(s.x, row), c.cell(s.x, donor)) {
			rows, from = append(rows, row), append(from, donor)
		}
	}
	if rows == nil {
		return 0, nil
	}
	shuffled := dense.Select(s.x, rows)
	for i, donor := range from {
		copy(c.cell(shuffled, i), c.cell(s.x, donor))
	}
	predicted, err := s.values(ctx, shuffled)
	if err != nil {
		return 0, err
	}
	losses, rounds := slices.Clone(s.losses), float64(len(donors)/count)
	for i, row := range rows {
		losses[row] += (s.loss(row, predicted.RawRowView(i)) - s.losses[row]) / rounds
	}
	return s.score(losses) - s.score(s.losses), nil
}
