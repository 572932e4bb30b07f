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
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
func (m *Model) Importances(ctx context.Context, data *dataset.Set) ([]Importance, error) {
	importances, err := m.importances(ctx, data)
	return importances, errors.Wrap(err, "model.Importances")
}

func (m *Model) importances(ctx context.Context, data *dataset.Set) ([]Importance, error) {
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
	j, err := m.newJudge(ctx, sample)
	if err != nil {
		return nil, err
	}
	importances, rounds := make([]Importance, len(m.columns)), trials/sample.Len()
	donors := donorsOf(sample.Len(), rounds)
	for i, c := range m.columns {
		rise, err := j.rise(ctx, c, donors)
		if err != nil {
			return nil, errors.Wrapf(err, "shuffling %q", c.Name)
		}
		importances[i] = Importance{c.Name, rise}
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
	sample := checked.Select(sampleOf(countedRows(data), most))
	if sample.Len() == 0 {
		return nil, errors.New("every row has the weight 0")
	}
	return sample, nil
}

// donorsOf shuffles some rows several times over: trial i gives row i % rows the value of row donors[i].
func donorsOf(rows, rounds int) (donors []int) {
	rng := newRand()
	for range rounds {
		donors = append(donors, rng.Perm(rows)...)
	}
	return donors
}

// A judge scores predictions for a sample.
type judge struct {
	*Model
	x       *tensor.Dense
	truth   *mat.Dense // the targets, or each class's probability
	weights []float64  // of the rows
	losses  []float64  // of the rows as they are
}

func (m *Model) newJudge(ctx context.Context, sample *dataset.Set) (*judge, error) {
	predicted, err := m.values(ctx, sample.X)
	if err != nil {
		return nil, err
	}
	j := &judge{Model: m, x: sample.X, truth: predicted, weights: sample.Weights}
	switch classify := m.spec.Classes != nil; {
	case sample.Labels != nil && classify:
		j.truth, err = m.oneHot(sample)
	case sample.Targets != nil && !classify:
		j.truth, err = m.perTarget("targets", sample.Targets, sample.Len(), dense.Indices(sample.Len()))
	case sample.Labels != nil || sample.Targets != nil:
		err = errors.New("one of the model and the data has classes, and the other has targets")
	}
	if err != nil {
		return nil, err
	}
	for row := range sample.Len() {
		j.losses = append(j.losses, j.loss(row, predicted.RawRowView(row)))
	}
	return j, nil
}

// oneHot matches classes by name. A row of a class that the model never saw is all 0, so no shuffle changes its loss.
func (m *Model) oneHot(sample *dataset.Set) (*mat.Dense, error) {
	truth := mat.NewDense(sample.Len(), m.outputs(), nil)
	for row, label := range sample.Labels {
		if label < 0 || label >= len(sample.Classes) {
			return nil, errors.Errorf("a row has the label %d, but there are %d classes", label, len(sample.Classes))
		}
		if class := slices.Index(m.spec.Classes, sample.Classes[label]); class >= 0 {
			truth.Set(row, class, 1)
		}
	}
	if mat.Sum(truth) == 0 {
		return nil, errors.New("the model knows none of the data's classes")
	}
	return truth, nil
}

// loss returns a row's log loss, or its mean squared error.
func (j *judge) loss(row int, predicted []float64) (loss float64) {
	const leastProbability = 1e-12 // or one row's logarithm could outweigh all others
	truth := j.truth.RawRowView(row)
	if j.spec.Classes == nil {
		return math.Pow(floats.Distance(predicted, truth, 2), 2) / float64(len(truth))
	}
	for class, share := range truth {
		loss -= share * math.Log(max(predicted[class], leastProbability))
	}
	return loss
}

// score returns the log loss or the RMSE of rows that have these mean losses.
func (j *judge) score(losses []float64) float64 {
	if j.spec.Classes == nil {
		return math.Sqrt(max(0, stat.Mean(losses, j.weights)))
	}
	return stat.Mean(losses, j.weights)
}

// rise returns how much worse the score is when each trial's row takes its donor's value in a column.
func (j *judge) rise(ctx context.Context, c column, donors []int) (float64, error) {
	count := len(j.losses)
	var rows, from []int
	for trial, donor := range donors {
		// Only the rows that change are predicted again, which in a sparse column is few.
		if row := trial % count; !bytes.Equal(c.cell(j.x, row), c.cell(j.x, donor)) {
			rows, from = append(rows, row), append(from, donor)
		}
	}
	if rows == nil {
		return 0, nil
	}
	shuffled := dense.Select(j.x, rows)
	for i, donor := range from {
		copy(c.cell(shuffled, i), c.cell(j.x, donor))
	}
	predicted, err := j.values(ctx, shuffled)
	if err != nil {
		return 0, err
	}
	losses, rounds := slices.Clone(j.losses), float64(len(donors)/count)
	for i, row := range rows {
		losses[row] += (j.loss(row, predicted.RawRowView(i)) - j.losses[row]) / rounds
	}
	return j.score(losses) - j.score(j.losses), nil
}
