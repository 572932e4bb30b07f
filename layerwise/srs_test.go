package layerwise_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

func halved(loss nodes.HiddenLoss) nodes.HiddenLoss {
	return func(k kernel.Kernel, hidden *gorgonia.Node, ideal nodes.Ideal) (*gorgonia.Node, error) {
		whole, err := loss(k, hidden, ideal)
		if err != nil {
			return nil, err
		}
		return gorgonia.Mul(whole, gorgonia.NewConstant(float32(0.5)))
	}
}

func TestOnlyThePlainSRSLossesSkipTheWarmStart(t *testing.T) {
	for name, c := range map[string]struct {
		loss   nodes.HiddenLoss
		epochs []int // of each run of the hidden layer
	}{
		"SRS1": {nodes.SRS1, []int{4, 12}}, "PlainSRS1": {nodes.PlainSRS1, []int{12}},
		"a closure around SRS1": {halved(nodes.SRS1), []int{4, 12}}, "one around PlainSRS1": {halved(nodes.PlainSRS1), []int{12}},
		"SRS2": {nodes.SRS2, []int{4, 12}}, "PlainSRS2": {nodes.PlainSRS2, []int{12}},
	} {
		var epochs []int
		plan := twoLayers(nil)
		plan.HiddenLoss = c.loss
		fit(t, plan, layerwise.Options{Progress: func(p layerwise.Progress) {
			if p.Stage == "layer 1" && p.Epochs > 0 {
				epochs = append(epochs, p.Epochs)
			}
		}})
		if epochs = slices.Compact(epochs); !slices.Equal(epochs, c.epochs) {
			t.Errorf("%s ran for %v epochs, not %v", name, epochs, c.epochs)
		}
	}
}

func TestTheSRSOutputLossOfKnownOutputs(t *testing.T) {
	// The layer copies its input, and hardly moves.
	data := &dataset.Set{X: dense.Of([]float64{0, 0, 1, 0, 1, 2}, 3, 2), Labels: []int{0, 0, 1}}
	copier := &nodes.Dense{Width: 2, Weights: dense.Of([]float64{1, 0, 0, 1}, 2, 2), Bias: dense.Of([]float64{0, 0}, 2)}
	stage := layerwise.Stage{Layers: []nodes.Layer{copier}, Train: train.Config{Epochs: 1, Rate: 1e-12}}
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Output: stage, OutputLoss: layerwise.SRS}, layerwise.Options{})
	testkit.Must(t, err)

	// The squared distances are 1 within the first class, and 5 and 4 between the classes.
	want := 2 * (math.Pow(1-math.Exp(-0.5), 2) + math.Exp(-5) + math.Exp(-4)) / 9
	got := m.Stages()[0]
	testkit.Near(t, "the loss in training and after", []float64{got.Curve[0].Loss, got.Loss}, []float64{want, want}, 1e-6)

	// The means are (0.5, 0) and (1, 2), and a score is z·m − ‖m‖²/2.
	scores, err := m.Represent(t.Context(), data.X, 2)
	testkit.Must(t, err)
	testkit.Near(t, "the scores", dense.Float64s(scores), []float64{-0.125, -2.5, 0.375, -1.5, 0.375, 2.5}, 1e-6)
}

func TestAnSRSOutputLearnsAndIsSaved(t *testing.T) {
	for _, tuning := range []*layerwise.Stage{nil, {Train: train.Config{Epochs: 2, Rate: 1e-3}}} {
		plan, path := twoLayers(nil), filepath.Join(t.TempDir(), "model")
		plan.OutputLoss, plan.FineTune = layerwise.SRS, tuning
		m := fit(t, plan, layerwise.Options{Validation: ringsTest, Progress: func(p layerwise.Progress) {
			if p.Warning != "" {
				t.Error(p.Warning)
			}
		}})
		testkit.Must(t, m.Save(path))
		loaded, err := model.Load(path)
		toy.Learns(t, loaded, err, ringsTest, 0.04)
		got, want := len(loaded.Spec().Layers), len(plan.Hidden[0].Layers)+len(plan.Output.Layers)+1
		if got != want || !loaded.Stages()[len(m.Stages())-1].Readout {
			t.Errorf("the model has %d layers, not %d, or has lost its mark of the readout", got, want)
		}
		reported := m.Stages()[len(m.Stages())-1].Error
		testkit.Near(t, "the validation error", []float64{reported}, []float64{toy.Error(t, loaded, ringsTest)}, 1e-9)
	}
}

func TestFineTuningUnderSRSLosesNoClass(t *testing.T) {
	plan := twoLayers(nil)
	plan.OutputLoss = layerwise.SRS
	m := fit(t, plan, layerwise.Options{})
	stack, err := layerwise.NewStack(toy.Rings(100, 2, 1), layerwise.Options{})
	testkit.Must(t, err)
	_, err = stack.FineTune(t.Context(), m, layerwise.Stage{}, layerwise.SRS)
	testkit.Fails(t, err, "needs training rows of every class")
}

func TestWhatTheSRSOutputLossRefuses(t *testing.T) {
	for phrase, change := range map[string]func(*layerwise.Stage, *layerwise.Options){

		"applies only to cross-entropy": func(s *layerwise.Stage, _ *layerwise.Options) { s.Smoothing = 0.1 },
		"BatchSize must be at least 2":  func(s *layerwise.Stage, _ *layerwise.Options) { s.Train.BatchSize = 1 },
		"a stage that is solved":        func(s *layerwise.Stage, _ *layerwise.Options) { *s = solvedStage(20) },
	} {
		plan, options := layerwise.Plan{Output: twoLayers(nil).Output, OutputLoss: layerwise.SRS}, layerwise.Options{}
		change(&plan.Output, &options)
		_, err := layerwise.Fit(t.Context(), rings, plan, options)
		testkit.Fails(t, err, phrase)
	}
	_, err := layerwise.Fit(t.Context(), toy.Waves(50, 2, 1), layerwise.Plan{OutputLoss: layerwise.SRS}, layerwise.Options{})
	testkit.Fails(t, err, `OutputLoss "srs" does not apply`)
}
