package report

import (
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// predictionChunk bounds the probabilities that are held at once, for models of thousands of classes.
const predictionChunk = 1024

// scored is the rows of the data that have some weight, and the model's answers.
type scored struct {
	*dataset.Set
	task     task.Task // in the model's terms
	places   []int     // of the rows in the data
	shuffled []int
	tally    *model.Tally
	scores   model.Scores
	outside  int       // rows that lie outside what training saw
	losses   []float64 // 1 for a wrong answer, or the squared error

	drift     *model.Drift
	novelties []float64 // nil if the model has none

	// For classes: the predicted labels, their probabilities, and those of the actual labels.
	answers                  []int
	confidences, likelihoods []float64

	actual, predicted *mat.Dense // for regression
}

func score(ctx context.Context, m *model.Model, data *dataset.Set) (*scored, error) {
	t, err := task.For(data, m.Classes(), m.Schema().Targets)
	if err != nil {
		return nil, err
	}
	s := &scored{places: task.Counted(t.Len(), t.Weights), drift: m.NewDrift()}
	if len(s.places) < t.Len() {
		data, t = data.Select(s.places), t.Select(s.places)
	}
	s.Set, s.task, s.shuffled = t.Set(data.X), t, random.Fixed().Perm(t.Len())
	s.Schema, s.Groups, s.Times = data.Schema, data.Groups, data.Times
	if s.tally = m.NewTally(model.Extras{Interval: metrics.Level, Novelty: m.HasNovelty()}); t.Classes == nil {
		s.actual, s.predicted = mat.NewDense(s.Len(), t.Outputs, t.Targets), mat.NewDense(s.Len(), t.Outputs, nil)
	}
	for rows := range slices.Chunk(dense.Indices(s.Len()), predictionChunk) {
		chunk := s.Select(rows)
		predictions, err := s.tally.Add(ctx, chunk)
		if err == nil && m.HasNovelty() {
			err = s.drift.Add(chunk.X, predictions)
		}
		if err != nil {
			return nil, err
		}
		for i, p := range predictions {
			if s.keep(rows[i], p); m.HasNovelty() {
				s.novelties = append(s.novelties, p.Novelty)
			}
		}
	}
	s.scores = s.tally.Scores()
	return s, nil
}

func (s *scored) keep(i int, p model.Prediction) {
	row := metrics.RowOf(s.task, i, p.Values)
	if s.outside += min(1, len(p.Outside)); row.Target != nil {
		s.predicted.SetRow(i, p.Values)
		s.losses = append(s.losses, metrics.SquaredError(row))
		return
	}
	s.answers, s.losses = append(s.answers, p.Label), append(s.losses, metrics.Indicator(p.Label != row.Label))
	s.confidences, s.likelihoods = append(s.confidences, p.Values[p.Label]), append(s.likelihoods, math.Exp(-metrics.NegativeLogLikelihood(row)))
}

// sample returns a fair sample of at most so many rows.
func (s *scored) sample(most int) []int { return s.shuffled[:min(most, s.Len())] }

// errorOn returns the error, or the RMSE, on some of the rows.
func (s *scored) errorOn(rows []int) float64 {
	loss := stat.Mean(dense.Pick(s.losses, rows), dense.Pick(s.Weights, rows))
	if s.answers == nil {
		return math.Sqrt(loss)
	}
	return loss
}

// againstPersistence returns the RMSE of a forecast after each group's first date, and that of repeating the values
// of that date, which stand in for the last that training saw. They are NaN if the rows are no series of targets.
func (s *scored) againstPersistence() (own, naive float64) {
	if s.answers != nil || !s.IsSeries() {
		return math.NaN(), math.NaN()
	}
	groups := s.Groups
	if groups == nil {
		groups = make([]int, s.Len())
	}
	var later []int
	var repeated []float64
	for _, rows := range dense.Members(groups) {
		start := slices.Min(dense.Pick(s.Times, rows))
		first := s.task.Select(slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return s.Times[row] > start }))
		level := first.ScalingIn(make([]float64, first.Outputs)).Mean
		for _, row := range rows {
			if s.Times[row] > start {
				later, repeated = append(later, row), append(repeated, level...)
			}
		}
	}
	return s.errorOn(later), metrics.ErrorOf(s.task.Select(later), repeated)
}
