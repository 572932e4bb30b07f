package layerwise_test

import (
	"slices"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

func fitWaves(t *testing.T, holdout int, schedule train.Config) *model.Model {
	t.Helper()
	plan := layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 40}}, Train: schedule}}
	m, err := layerwise.Fit(t.Context(), toy.Waves(900, 2, 1), plan, layerwise.Options{Holdout: holdout})
	testkit.Must(t, err)
	return m
}

func TestAValidatedRegressionKnowsItsErrorsAndItsRanges(t *testing.T) {
	m, test := fitWaves(t, 500, train.Config{Epochs: 10}), toy.Waves(1000, 2, 2)
	predictions, err := m.PredictInterval(t.Context(), test.X, 0.9)
	testkit.Must(t, err)
	coverage := make([]float64, 2)
	for at, target := range dense.Float64s(test.Targets) {
		if p, j := predictions[at/2], at%2; p.Low[j] <= target && target <= p.High[j] && p.Outside == nil {
			coverage[j] += 0.001
		}
	}
	testkit.Near(t, "each target's coverage", coverage, []float64{0.9, 0.9}, 0.04)

	far, err := m.Predict(t.Context(), dense.Of([]float32{0, 50}, 1, 2))
	if err != nil || !slices.Equal(far[0].Outside, []string{"column 2"}) {
		t.Errorf("got %+v, %v", far, err)
	}
	_, err = fitWaves(t, -1, train.Config{Epochs: 1}).PredictInterval(t.Context(), test.X, 0.9)
	if !errors.Is(err, model.ErrUncalibrated) {
		t.Errorf("without validation rows, got %v", err)
	}
}
