package report

import (
	"context"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/mat"
)

const (
	maxScoredRows = 20000
	// predictionChunk bounds the probabilities that are held at once, for models of thousands of classes.
	predictionChunk = 1024
)

// scored is rows of the data in random order, so that any first few are a fair sample, and the model's answers.
type scored struct {
	*dataset.Set
	task    task.Task // in the model's terms
	overall float64   // the error, or the RMSE
	outside int       // rows that lie outside what training saw
	places  []int     // of the rows in the data

	drift     *model.Drift
	novelties []float64 // nil if the model has none

	answers           []int      // the predicted labels, for classification
	confidences       []float64  // the probability of each answer
	actual, predicted *mat.Dense // for regression
}

func score(ctx context.Context, m *model.Model, data *dataset.Set) (*scored, error) {
	t, err := task.For(data, m.Classes(), m.Schema().Targets)
	if err != nil {
		return nil, err
	}
	rows := random.Fixed().Perm(data.Len())
	rows = rows[:min(len(rows), maxScoredRows)]
	s, tally := &scored{Set: data.Select(rows), task: t.Select(rows), places: rows, drift: m.NewDrift()}, metrics.Main(t).New()
	var values []float64
	for from := 0; from < s.Len(); from += predictionChunk {
		x := dense.Rows(s.X, from, min(s.Len(), from+predictionChunk))
		predictions, err := m.PredictWith(ctx, x, model.Extras{Novelty: m.HasNovelty()})
		if err == nil && m.HasNovelty() {
			err = s.drift.Add(x, predictions)
		}
		if err != nil {
			return nil, err
		}
		for i, p := range predictions {
			if tally.Add(metrics.RowOf(s.task, from+i, p.Values)); m.HasNovelty() {
				s.novelties = append(s.novelties, p.Novelty)
			}
			if s.outside += min(1, len(p.Outside)); t.Classes != nil {
				s.answers, s.confidences = append(s.answers, p.Label), append(s.confidences, p.Values[p.Label])
			} else {
				values = append(values, p.Values...)
			}
		}
	}
	if s.overall = tally.Value(); t.Classes == nil {
		s.actual, s.predicted = mat.NewDense(s.Len(), t.Outputs, s.task.Targets), mat.NewDense(s.Len(), t.Outputs, values)
	}
	return s, nil
}

// errorOn returns the error, or the RMSE, on some of the rows. It is NaN if none of them has any weight.
func (s *scored) errorOn(rows []int) float64 {
	var sum, weights float64
	for _, row := range rows {
		if weights += s.task.Weights[row]; s.answers == nil {
			sum += s.task.Weights[row] * metrics.SquaredError(metrics.RowOf(s.task, row, s.predicted.RawRowView(row)))
		} else if s.answers[row] != s.task.Labels[row] {
			sum += s.task.Weights[row]
		}
	}
	if s.answers == nil {
		return math.Sqrt(sum / weights)
	}
	return sum / weights
}
