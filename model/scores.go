package model

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
)

// Scores say how good a model's predictions of some Rows are. Three maps share their keys, such as "auc": the Values,
// their Baselines, and their 95% Confidence intervals. Classes has the Scores of each Class against the rest, and
// Targets those of each of several targets. docs/scores.md defines them all.
type Scores = metrics.Scores

// A Validation is the [Scores] to expect, from rows that the fit had not seen. It is For one kind of row,
// such as "new groups", and was found by a Method, such as "cross-validation by patient".
type Validation = holdout.Validation

// A Point has the Recall, Precision and FalsePositiveRate of taking a row for a class whenever its probability reaches a Threshold.
type Point = metrics.Point

// Score returns the usual scores on labelled rows, with those of a regression's 90% intervals.
// Classes are matched by name, so one that the model never saw counts as an error. Rows count by their Weights.
func (m *Model) Score(ctx context.Context, data *dataset.Set) (Scores, error) {
	t := m.NewTally(Extras{Interval: metrics.Level})
	_, err := t.add(ctx, data)
	return t.Scores(), setting.InCall(err, "model.Score")
}

// Evaluate returns just the first of those scores: the fraction of rows that are misclassified, or the root-mean-square error.
func (m *Model) Evaluate(ctx context.Context, data *dataset.Set) (float64, error) {
	b, _, err := m.batch(ctx, data, Extras{})
	if err != nil {
		return 0, setting.InCall(err, "model.Evaluate")
	}
	return b.Wrong(), nil
}

// A Tally is [Model.Score] for rows that come a chunk at a time, in bounded memory. It serves one goroutine.
type Tally struct {
	model  *Model
	extras Extras
	tally  *metrics.Tally
}

// NewTally returns an empty tally, which predicts with these extras. It scores the intervals, if the model has any at that level.
func (m *Model) NewTally(extras Extras) *Tally {
	if m.spec.Classes != nil {
		extras.Interval = 0
	}
	return &Tally{m, extras, metrics.NewTally()}
}

// Add counts some labelled rows, and returns their predictions.
func (t *Tally) Add(ctx context.Context, data *dataset.Set) ([]Prediction, error) {
	predictions, err := t.add(ctx, data)
	return predictions, setting.InCall(err, "model.Tally")
}

func (t *Tally) add(ctx context.Context, data *dataset.Set) ([]Prediction, error) {
	b, predictions, err := t.model.batch(ctx, data, t.extras)
	if errors.Is(err, ErrUncalibrated) {
		t.extras.Interval = 0
		return t.add(ctx, data)
	}
	if err == nil {
		t.tally.Add(b)
	}
	return predictions, err
}

// Scores returns those of the rows so far.
func (t *Tally) Scores() Scores { return t.tally.Scores() }

// Curve returns a class's ROC and precision-recall curves, from the highest threshold down.
// It is nil unless some rows are of that class and some are not.
func (t *Tally) Curve(class string) []Point { return t.tally.Curve(class) }

// batch puts the model's predictions of some rows beside the truth.
func (m *Model) batch(ctx context.Context, data *dataset.Set, extras Extras) (b metrics.Batch, predictions []Prediction, err error) {
	if b.Task, err = task.For(data, m.spec.Classes, m.outputs()); err != nil {
		return b, nil, err
	}
	b.Decision, b.Level, b.Groups, b.Times = m.spec.Decision, extras.Interval, data.Groups, data.Times
	predictions, err = m.predict(ctx, data.X, extras)
	for _, p := range predictions {
		b.Append(p.Values, p.Low, p.High)
	}
	return b, predictions, err
}
