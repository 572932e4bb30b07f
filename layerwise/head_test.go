package layerwise_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

var fiveEpochs = train.Config{Epochs: 5, BatchSize: 15, Rate: 0.02, Patience: -1}

func convolutionBlock() []nodes.Layer {
	return []nodes.Layer{&nodes.HomogeneousConv{Channels: 6, Window: nodes.Same(3)}, &nodes.MaxPool{Size: 2}, &nodes.BatchNorm{}}
}

func TestAHeadTrainsItsStageAndIsThrownAway(t *testing.T) {
	for name, width := range map[string]int{"by the labels": 0, "by alignment": 8} {
		t.Run(name, func(t *testing.T) {
			head := &nodes.Dense{Width: width}
			plan := layerwise.Plan{
				Hidden: []layerwise.Stage{{Layers: convolutionBlock(), Head: []nodes.Layer{head}, Train: fiveEpochs}},
				Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 60}}},
			}
			m, err := layerwise.Fit(t.Context(), toy.Strokes(150, 8, 1), plan, layerwise.Options{})
			toy.Learns(t, m, err, toy.Strokes(90, 8, 2), 0.1)
			if got := len(m.Spec().Layers); got != 4 || head.Weights != nil || head.Width != width {
				t.Errorf("the model has %d layers, and the head is now %+v", got, head)
			}
			stage := m.Stages()[0]
			if !stage.Headed || (stage.Kernel != nil) != (width != 0) {
				t.Errorf("the stage is headed: %v, and was scored under %v", stage.Headed, stage.Kernel)
			}
			if first, last := stage.Curve[0], stage.Curve[len(stage.Curve)-1]; !(last.Loss < 0.8*first.Loss) || (stage.Alignment != 0) != (width != 0) {
				t.Errorf("the loss went from %v to %v, and the alignment is %v", first.Loss, last.Loss, stage.Alignment)
			}
		})
	}
}

func TestAMisplacedHeadIsRefused(t *testing.T) {
	classifier := []nodes.Layer{&nodes.Dense{}}
	for phrase, plan := range map[string]layerwise.Plan{
		"only to a hidden stage": {Output: layerwise.Stage{Layers: classifier, Head: classifier}},
		"predicts the labels": {
			Hidden: []layerwise.Stage{{Layers: convolutionBlock(), Head: []nodes.Layer{&nodes.Dense{}}}}, HiddenLoss: nodes.SRS2,
		},
		"Head is nil": {Hidden: []layerwise.Stage{{Layers: convolutionBlock(), Head: []nodes.Layer{nil}}}},
		"Smoothing":   {Hidden: []layerwise.Stage{{Layers: convolutionBlock(), Head: convolutionBlock(), Smoothing: 0.1}}},
	} {
		_, err := layerwise.Fit(t.Context(), toy.Strokes(30, 8, 1), plan, layerwise.Options{})
		testkit.Fails(t, err, phrase)
	}
}

func TestFrozenBlocksSeeNewAlterationsAndKeepTheirWeights(t *testing.T) {
	const rows = 150
	altered := 0
	count := &nodes.Augment{Shift: 1, Own: func([]float64, tensor.Shape, *rand.Rand) { altered++ }}
	stack, err := layerwise.NewStack(toy.Strokes(rows, 8, 1), layerwise.Options{Validation: toy.Strokes(31, 8, 3)})
	testkit.Must(t, err)
	defer stack.Close()
	first := append([]nodes.Layer{count}, convolutionBlock()...)
	values := func() (all []float64) {
		for _, held := range nodes.Tensors(first...) {
			if *held != nil {
				all = append(all, dense.Float64s(*held)...)
			}
		}
		return all
	}
	var frozen []float64
	for _, layers := range [][]nodes.Layer{first, convolutionBlock()} {
		_, err := stack.Hidden(t.Context(), layerwise.Stage{Layers: layers, Head: []nodes.Layer{&nodes.Dense{}}, Train: fiveEpochs}, nil, nil)
		testkit.Must(t, err)
		if frozen == nil {
			frozen = values()
		}
	}
	m, err := stack.Output(t.Context(), layerwise.Stage{Layers: []nodes.Layer{&nodes.Dense{}}, Train: fiveEpochs}, "")
	toy.Learns(t, m, err, toy.Strokes(90, 8, 2), 0.1)
	if want := 3 * fiveEpochs.Epochs * rows; altered != want {
		t.Errorf("%d images were altered, but three stages trained on %d", altered, want)
	}
	if !slices.Equal(values(), frozen) {
		t.Error("the frozen block's weights or statistics changed")
	}
}

func TestASavedModelsBodyEndsWithItsHeadedStage(t *testing.T) {
	data, path := toy.Strokes(150, 8, 1), filepath.Join(t.TempDir(), "model")
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{
		Hidden: []layerwise.Stage{{Layers: convolutionBlock(), Head: []nodes.Layer{&nodes.Dense{}}, Train: fiveEpochs}},
		Output: layerwise.Stage{Layers: append(convolutionBlock(), &nodes.Dense{}), Train: fiveEpochs},
	}, layerwise.Options{})
	testkit.Must(t, err)
	testkit.Must(t, m.Save(path))
	m, err = model.Load(path)
	testkit.Must(t, err)
	m, err = layerwise.Body{Model: m}.Transfer(t.Context(), data, layerwise.Stage{}, layerwise.Options{})
	testkit.Must(t, err)
	if layers, stages := len(m.Spec().Layers), len(m.Stages()); layers != 4 || stages != 2 {
		t.Errorf("the new model has %d layers and %d stages", layers, stages)
	}
}

func TestAHeadLeavesTheNextLayerItsKernel(t *testing.T) {
	want, c := kernel.Laplacian{Sigma: 3}, newPairCall(rings)
	c.plan.Hidden[0].Head = []nodes.Layer{&nodes.Dense{Width: 4}}
	c.plan.Output.Layers = []nodes.Layer{&nodes.Expansion{Kernel: want, Count: 20}}
	byPairs, err := c.fit(t.Context())
	testkit.Must(t, err)
	for _, m := range []*model.Model{byPairs, fit(t, c.plan, layerwise.Options{})} {
		layers := m.Spec().Layers
		if got := layers[len(layers)-1].(*nodes.Expansion).Kernel; got != want {
			t.Errorf("the output's kernel is %v", got)
		}
	}
}

func TestGreedyTrainingFitsABudgetThatBackpropagationDoesNot(t *testing.T) {
	wide := func() []nodes.Layer {
		return []nodes.Layer{&nodes.HomogeneousConv{Channels: 256, Window: nodes.Same(1)}, &nodes.BatchNorm{}}
	}
	need := func(plan layerwise.Plan) float64 {
		_, err := layerwise.Fit(t.Context(), toy.Strokes(256, 32, 1), plan, layerwise.Options{Memory: 1})
		var short *memory.Shortfall
		if !errors.As(err, &short) {
			t.Fatal(err)
		}
		return short.Need
	}
	classifier := []nodes.Layer{&nodes.GlobalPool{}, &nodes.Dense{}}
	whole := need(layerwise.Plan{Output: layerwise.Stage{Layers: slices.Concat(wide(), wide(), wide(), classifier)}})
	greedy := need(layerwise.Plan{
		Hidden: []layerwise.Stage{{Layers: wide(), Head: classifier}, {Layers: wide(), Head: classifier}},
		Output: layerwise.Stage{Layers: slices.Concat(wide(), classifier)},
	})
	if greedy < 0.5*whole || greedy > 0.8*whole {
		t.Errorf("greedy training needs %.3g bytes, and backpropagation %.3g", greedy, whole)
	}
}

func TestTwoEpochsShowEachImageAndItsMirrorImage(t *testing.T) {
	const rows = 64
	seen := map[string]bool{}
	augment := &nodes.Augment{Mirror: true, Own: func(pixels []float64, _ tensor.Shape, _ *rand.Rand) { seen[fmt.Sprint(pixels)] = true }}
	output := layerwise.Stage{Layers: []nodes.Layer{augment, &nodes.Dense{}}, Train: train.Config{Epochs: 2, BatchSize: 16}}
	_, err := layerwise.Fit(t.Context(), toy.Strokes(rows, 8, 1), layerwise.Plan{Output: output}, layerwise.Options{Holdout: -1})
	testkit.Must(t, err)
	if len(seen) != 2*rows {
		t.Errorf("two epochs showed %d views of %d images", len(seen), rows)
	}
}
