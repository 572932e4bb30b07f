package layerwise_test

import (
	"testing"

	"github.com/mercer/mercer/internal/halt"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

func solvedStage(count int) layerwise.Stage {
	return layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: count}}, Solve: true, Penalty: 1e-5}
}

func TestASolvedOutputClassifiesAndRegresses(t *testing.T) {
	for _, count := range []int{0, 80} {
		m, err := layerwise.Fit(t.Context(), toy.Rings(400, 3, 1), layerwise.Plan{Output: solvedStage(count)},
			layerwise.Options{Exact: true})
		toy.Learns(t, m, err, toy.Rings(300, 3, 2), 0.01)
		testkit.AtMost(t, "the calibrated loss", 1-toy.Values(t, m, toy.Rings(1, 3, 2))[0], 0.1)
		if m.Stages()[0].Validated != (count == 0) {
			t.Errorf("with Count %d, the stage is %+v", count, m.Stages()[0])
		}
		m, err = layerwise.Fit(t.Context(), toy.Waves(600, 2, 1), layerwise.Plan{Output: solvedStage(count)},
			layerwise.Options{})
		toy.Learns(t, m, err, toy.Waves(300, 2, 2), 0.5)
	}
}

func TestALikelihoodLayerFindsTheFeaturesThatMatter(t *testing.T) {
	output := solvedStage(0)
	output.Layers = []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 2}}}
	data, test := toy.Waves(400, 10, 1), toy.Waves(300, 10, 2)
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{
		Hidden: []layerwise.Stage{{Layers: []nodes.Layer{&nodes.Scale{}},
			Train: train.Config{Epochs: 30, Rate: 0.1}}},
		HiddenLoss: nodes.Likelihood(0.01), Output: output,
	}, layerwise.Options{})
	toy.Learns(t, m, err, test, 0.7)
}

func TestSolveRefusesWhatDoesNotApply(t *testing.T) {
	for want, change := range map[string]func(*layerwise.Stage){
		"one nodes.Expansion":  func(s *layerwise.Stage) { s.Layers = []nodes.Layer{&nodes.Dense{}} },
		"Penalty is 0":         func(s *layerwise.Stage) { s.Penalty = 0 },
		"Train does not apply": func(s *layerwise.Stage) { s.Train.Epochs = 3 },
	} {
		stage := solvedStage(0)
		change(&stage)
		_, err := layerwise.Fit(t.Context(), toy.Rings(40, 2, 1), layerwise.Plan{Output: stage}, layerwise.Options{})
		testkit.Fails(t, err, want)
	}
}

func TestASolveThatIsStoppedAtOnceStillGivesAModel(t *testing.T) {
	for _, exact := range []bool{false, true} {
		m, err := layerwise.Fit(t.Context(), toy.Rings(3000, 3, 1), layerwise.Plan{Output: solvedStage(0)}, layerwise.Options{Exact: exact, Stop: halt.Now()})
		toy.Learns(t, m, err, toy.Rings(300, 3, 2), 0.02)
		testkit.Equal(t, expansions(m)[0].Count, 300)
	}
}
