package tune

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/task"
)

func classesFold(predicted []float64, weights []float64, labels ...int) *outcome {
	return &outcome{Task: task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: labels, Weights: weights}, predicted: slices.Repeat(predicted, len(labels))}
}

func regressionFold(predicted, weights []float64, targets ...float64) *outcome {
	return &outcome{Task: task.Task{Outputs: 2, Targets: targets, Weights: weights}, predicted: slices.Repeat(predicted, len(weights))}
}

func TestClassesScoreTheSameHoweverConfident(t *testing.T) {
	// Always predicting the first class is right three times in four, and at best has half a Brier score of 3/4 · 1/4.
	for _, p := range []float64{0.6, 0.75, 0.95, 0.999999} {
		guess := []float64{p, 1 - p}
		folds := []*outcome{classesFold(guess, []float64{1, 1, 1}, 0, 0, 0), classesFold(guess, []float64{1}, 1)}
		plain, balanced := score(folds, false), score(folds, true)
		testkit.Near(t, "errors and score", []float64{plain.Error, balanced.Error, plain.Score}, []float64{0.25, 0.5, 0.1875}, 1e-3)
	}
}

func TestRegressionPoolsItsFolds(t *testing.T) {
	fold := func(predicted ...float64) *outcome { return regressionFold(predicted, []float64{1}, 1, 2) }
	r := score([]*outcome{fold(4, 2), fold(1, 6)}, false)
	testkit.Near(t, "error and score", []float64{r.Error, r.Score}, []float64{2.5, 2.5}, 1e-12)
	if r := score([]*outcome{fold(math.Inf(1), 0)}, false); r != (Result{Failure: "its predictions overflow"}) {
		t.Errorf("got %+v", r)
	}
}

func TestHeldOutRowsCountByTheirWeights(t *testing.T) {
	guess, weights := []float64{1, 0}, []float64{3, 1}
	classes := score([]*outcome{classesFold(guess, weights, 0, 1)}, false)
	regression := score([]*outcome{regressionFold(guess, weights, 1, 0, 5, 4)}, false)
	testkit.Near(t, "the errors", []float64{classes.Error, regression.Error}, []float64{0.25, 2}, 1e-12)
}
