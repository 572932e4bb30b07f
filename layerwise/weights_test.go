package layerwise_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

// Two rows in three have a wrong label, and next to no weight.
func TestRowWeightsReachEveryLossAndValidation(t *testing.T) {
	data := toy.Rings(900, 3, 1)
	data.Weights = slices.Repeat([]float64{1}, data.Len())
	for row := 300; row < 900; row++ {
		data.Labels[row], data.Weights[row] = (data.Labels[row]+1)%3, 1e-3
	}
	m, err := layerwise.Fit(t.Context(), data, twoLayers(kernel.Gaussian{Sigma: 1}), layerwise.Options{Holdout: 200})
	toy.Learns(t, m, err, ringsTest, 0.03)
	testkit.AtMost(t, "1 − the hidden layer's alignment", 1-m.Stages()[0].Alignment, 0.1)
	testkit.AtMost(t, "the validation error", m.Stages()[1].Error, 0.05)
	weighted, err := m.Evaluate(t.Context(), data)
	testkit.Must(t, err)
	testkit.AtMost(t, "the weighted error", weighted, 0.03)
}

func TestARegressionFindsTheWeightedMean(t *testing.T) {
	data := &dataset.Set{
		X:       dense.Of(slices.Repeat([]float64{0, 0, 1, 1}, 25), 100, 1),
		Targets: dense.Of(slices.Repeat([]float64{0, 4, 10, 20}, 25), 100),
		Weights: slices.Repeat([]float64{3, 1, 0, 2}, 25),
	}
	for name, output := range map[string]layerwise.Stage{
		"solved":  {Layers: []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}}}, Ridge: 1e-6},
		"trained": {Layers: []nodes.Layer{&nodes.Dense{}}, Train: train.Config{Epochs: 200, Rate: 0.1}},
	} {
		m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Output: output}, layerwise.Options{})
		testkit.Must(t, err)
		testkit.Near(t, name, toy.Values(t, m, data)[1:3], []float64{1, 20}, 0.1)
	}
}

func TestTrainingThatLearnsNothingSaysSo(t *testing.T) {
	for phrase, c := range map[string]train.Config{
		"":                             {Rate: 0.05},
		"VanillaSolver, probably need": {Solver: func() gorgonia.Solver { return gorgonia.NewVanillaSolver() }},
		"AdaGrad ignores":              {Solver: func() gorgonia.Solver { return gorgonia.NewAdaGradSolver() }},
		"next to nothing":              {Rate: 1e-7},
	} {
		var warnings string
		c.Epochs, c.BatchSize = 12, 50
		plan := layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Units{Width: 20}, &nodes.Dense{}}, Train: c}}
		_, err := layerwise.Fit(t.Context(), rings, plan, layerwise.Options{Progress: func(p layerwise.Progress) { warnings += p.Warning }})
		testkit.Must(t, err)
		if !strings.Contains(warnings, phrase) || phrase == "" && warnings != "" {
			t.Errorf("got the warnings %q, want %q", warnings, phrase)
		}
	}
}
