package tune

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
)

func classesFold(predicted []float64, weights []float64, labels ...int) *outcome {
	return &outcome{Batch: metrics.Batch{Task: task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: labels, Weights: weights}, Predicted: slices.Repeat(predicted, len(labels))}}
}

func regressionFold(predicted, weights []float64, targets ...float64) *outcome {
	return &outcome{Batch: metrics.Batch{Task: task.Task{Outputs: 2, Targets: targets, Weights: weights}, Predicted: slices.Repeat(predicted, len(weights))}}
}

func TestClassesScoreTheSameHoweverConfident(t *testing.T) {
	// Always predicting the first class is right three times in four, and at best has half a Brier score of 3/4 · 1/4.
	for _, p := range []float64{0.6, 0.75, 0.95, 0.999999} {
		guess := []float64{p, 1 - p}
		folds := []*outcome{classesFold(guess, []float64{1, 1, 1}, 0, 0, 0), classesFold(guess, []float64{1}, 1)}
		plain, balanced := Trial{}.score(folds), Trial{Metric: "cost", Goal: model.Goal{Costs: map[string]float64{"a": 2.0 / 3, "b": 2}}}.score(folds)
		testkit.Near(t, "errors and score", []float64{plain.Error, balanced.Score, plain.Score}, []float64{0.25, 0.5, 0.1875}, 1e-3)
	}
}

func TestRegressionPoolsItsFolds(t *testing.T) {
	fold := func(predicted ...float64) *outcome { return regressionFold(predicted, []float64{1}, 1, 2) }
	r := (Trial{}).score([]*outcome{fold(4, 2), fold(1, 6)})
	testkit.Near(t, "error and score", []float64{r.Error, r.Score}, []float64{2.5, 2.5}, 1e-12)
	if r := (Trial{}).score([]*outcome{fold(math.Inf(1), 0)}); r != (Result{Failure: "its predictions overflow"}) {
		t.Errorf("got %+v", r)
	}
}

func TestHeldOutRowsCountByTheirWeights(t *testing.T) {
	guess, weights := []float64{1, 0}, []float64{3, 1}
	classes := (Trial{}).score([]*outcome{classesFold(guess, weights, 0, 1)})
	regression := (Trial{}).score([]*outcome{regressionFold(guess, weights, 1, 0, 5, 4)})
	testkit.Near(t, "the errors", []float64{classes.Error, regression.Error}, []float64{0.25, 2}, 1e-12)
}

func TestATrialIsRankedByItsMetric(t *testing.T) {
	classes := []*outcome{classesFold([]float64{0.9, 0.1}, []float64{1, 1, 1, 1}, 0, 0, 0, 1), classesFold([]float64{0.2, 0.8}, []float64{1, 1, 1}, 0, 1, 1)}
	targets := []*outcome{regressionFold([]float64{0, 0}, []float64{1, 1}, 1, 1, -3, -3)}
	for metric, want := range map[string][]float64{"auc": {17.0 / 24, 7.0 / 24}, "f1": {2.0 / 3, 1.0 / 3}, "mae": {2, 2}, "r2": {-0.25, 1.25}, "interval_width": {6, 6}} {
		folds := classes
		if metrics.ByKey(metric).Regression {
			folds = targets
		}
		r := Trial{Metric: metric}.score(folds)
		testkit.Near(t, metric+", and the score", []float64{r.Value, r.Score}, want, 1e-9)
	}
}
