package tune

import (
	"math"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
	"gorgonia.org/tensor"
)

func TestClassesScoreTheSameHoweverConfident(t *testing.T) {
	// Always predicting the first class is right three times in four, and at best has half a Brier score of 3/4 · 1/4.
	for _, p := range []float64{0.6, 0.75, 0.95} {
		guess := model.Prediction{Values: []float64{p, 1 - p}}
		folds := []*outcome{{labels: []int{0, 0, 0}, predictions: []model.Prediction{guess, guess, guess}}, {labels: []int{1}, predictions: []model.Prediction{guess}}}
		plain, balanced := score(folds, false), score(folds, true)
		testkit.Near(t, "errors and score", []float64{plain.Error, balanced.Error, plain.Score}, []float64{0.25, 0.5, 0.1875}, 1e-3)
	}
}

func TestRegressionPoolsItsFolds(t *testing.T) {
	fold := func(a, b float64) *outcome {
		return &outcome{targets: tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float64{1, 2})), predictions: []model.Prediction{{Values: []float64{a, b}}}}
	}
	r := score([]*outcome{fold(4, 2), fold(1, 6)}, false)
	testkit.Near(t, "error and score", []float64{r.Error, r.Score}, []float64{2.5, 2.5}, 1e-12)
	if r := score([]*outcome{fold(math.Inf(1), 0)}, false); r != (Result{Failure: "its predictions overflow"}) {
		t.Errorf("got %+v", r)
	}
}

func TestHeldOutRowsCountByTheirWeights(t *testing.T) {
	guesses, weights := []model.Prediction{{Values: []float64{1, 0}}, {Values: []float64{1, 0}}}, []float64{3, 1}
	targets := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 0, 5, 4}))
	classes := score([]*outcome{{labels: []int{0, 1}, weights: weights, predictions: guesses}}, false)
	regression := score([]*outcome{{targets: targets, weights: weights, predictions: guesses}}, false)
	testkit.Near(t, "the errors", []float64{classes.Error, regression.Error}, []float64{0.25, 2}, 1e-12)
}
