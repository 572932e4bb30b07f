package layerwise_test

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// A pairCall is the arguments of FitPairs.
type pairCall struct {
	data, labelled *dataset.Set
	pairs          []layerwise.Pair
	plan           layerwise.Plan
	options        layerwise.Options
}

// newPairCall hides the labels of a toy set of three classes, but for its first row of each.
func newPairCall(data *dataset.Set) *pairCall {
	c := &pairCall{data: &dataset.Set{X: data.X}, labelled: data.Select([]int{0, 1, 2}), plan: twoLayers(nil)}
	for rng := rand.New(rand.NewPCG(1, 2)); len(c.pairs) < 1000; {
		if a, b := rng.IntN(data.Len()), rng.IntN(data.Len()); a != b {
			c.pairs = append(c.pairs, layerwise.Pair{A: a, B: b, Same: data.Labels[a] == data.Labels[b]})
		}
	}
	return c
}

func (c *pairCall) fit(ctx context.Context) (*model.Model, error) {
	return layerwise.FitPairs(ctx, c.data, c.pairs, c.labelled, c.plan, c.options)
}

func (c *pairCall) values(t *testing.T) []float64 {
	t.Helper()
	m, err := c.fit(t.Context())
	testkit.Must(t, err)
	return toy.Values(t, m, ringsTest)
}

func TestPairsAndOneLabelForEachClassLearn(t *testing.T) {
	above := func(k kernel.Kernel) func(*pairCall) {
		return func(c *pairCall) { c.plan.Output.Layers = []nodes.Layer{&nodes.Expansion{Kernel: k, Count: 20}} }
	}
	for name, change := range map[string]func(*pairCall){
		"as it is":         func(*pairCall) {},
		"default settings": func(c *pairCall) { c.plan.Hidden[0].Train, c.plan.Output.Train = train.Config{}, train.Config{} },
		"float64":          func(c *pairCall) { c.data.X = dense.As(tensor.Float64, c.data.X) },
		"prepared":         func(c *pairCall) { c.plan.Prepare = []nodes.Layer{&nodes.Standardize{}} },
		"two hidden stages": func(c *pairCall) {
			c.plan.Hidden = append(c.plan.Hidden, twoLayers(kernel.Gaussian{Sigma: 1}).Hidden...)
		},
		"hinge":        func(c *pairCall) { c.plan.OutputLoss = layerwise.Hinge },
		"a nil kernel": above(nil),
		"a peak of 3":  above(kernel.Scaled{Kernel: kernel.Laplacian{Sigma: 1}, Factor: 3}),
		"many labels":  func(c *pairCall) { c.labelled = toy.Rings(900, 3, 5) },
		"wrong marks": func(c *pairCall) {
			for i := 0; i < len(c.pairs); i += 20 {
				c.pairs[i].Same = !c.pairs[i].Same
			}
		},
		"an odd number of moving centres": func(c *pairCall) {
			c.plan.Hidden[0].Layers = []nodes.Layer{&nodes.Dense{Width: 4}, &nodes.Expansion{Width: 4, Count: 41, Spread: 0.1}}
			c.plan.Hidden[0].Train.Rate = 0.02
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPairCall(rings)
			c.options.Progress = func(p layerwise.Progress) {
				if strings.Contains(p.Warning, "share a cluster") {
					t.Error(p.Warning)
				}
			}
			change(c)
			m, err := c.fit(t.Context())
			toy.Learns(t, m, err, ringsTest, 0.03)
		})
	}
}

func TestPairsTrainAConvolution(t *testing.T) {
	c := newPairCall(toy.Strokes(300, 8, 1))
	c.plan.Hidden[0] = layerwise.Stage{Train: train.Config{Epochs: 10, BatchSize: 50, Rate: 0.01}, Layers: []nodes.Layer{
		&nodes.Conv{Kernel: kernel.Linear{}, Channels: 8, Window: nodes.Same(3)}, &nodes.MaxPool{Size: 4}, &nodes.ReLU{},
		&nodes.Dense{Width: 4, Spread: 0.1},
	}}
	m, err := c.fit(t.Context())
	toy.Learns(t, m, err, toy.Strokes(150, 8, 2), 0.05)
}

func TestPairsAloneShapeTheHiddenLayers(t *testing.T) {
	c := newPairCall(rings)
	want := c.values(t)
	c.data = &dataset.Set{X: rings.X, Labels: make([]int, rings.Len())}
	testkit.Near(t, "the predictions of a second fit, with labels in the data", c.values(t), want, 0)
}

func TestPairsLeaveUnlabelledRowsInsideTraining(t *testing.T) {
	m, err := newPairCall(rings).fit(t.Context())
	testkit.Must(t, err)
	predictions, err := m.Predict(t.Context(), dense.Of([]float32{2.5, 0, 0, -2.5, 50, 0}, 3, 2))
	testkit.Must(t, err)
	if predictions[0].Outside != nil || predictions[1].Outside != nil || len(predictions[2].Outside) != 1 {
		t.Errorf("predicted %v", predictions)
	}
}

func TestPairsAreValidatedOnHeldOutRows(t *testing.T) {
	c := newPairCall(rings)
	steps := 0
	c.options = layerwise.Options{Holdout: 60, Validation: ringsTest, Progress: func(p layerwise.Progress) {
		if p.Stage == "layer 1" && p.Epochs > 0 {
			steps = p.Steps / p.Epochs
		}
	}}
	m, err := c.fit(t.Context())
	testkit.Must(t, err)
	hidden, output := m.Stages()[0], m.Stages()[1]
	if !hidden.Validated || hidden.Alignment < 0.95 || !output.Validated {
		t.Errorf("the stages are %+v", m.Stages())
	}
	testkit.Near(t, "the output's error", []float64{output.Error}, []float64{toy.Error(t, m, ringsTest)}, 1e-9)
	// With a fifth of the rows held out, 0.8² of the pairs have neither.
	testkit.Near(t, "the batches in an epoch", []float64{float64(steps)}, []float64{0.64 * 1000 / 50}, 0.12)
}

func TestPairsWarnOfTwoLabelsInOneCluster(t *testing.T) {
	c, warnings := newPairCall(rings), ""
	c.labelled = rings.Select([]int{0, 1, 2, 5})
	c.labelled.Labels, c.labelled.Classes = []int{0, 1, 2, 3}, []string{"inner", "middle", "outer", "rim"}
	c.options.Progress = func(p layerwise.Progress) { warnings += p.Warning }
	_, err := c.fit(t.Context())
	testkit.Must(t, err)
	if !strings.Contains(warnings, `"outer" and "rim" share a cluster`) {
		t.Errorf("warned %q", warnings)
	}
}

func TestPairsResumeAndStop(t *testing.T) {
	want, c := newPairCall(rings).values(t), newPairCall(rings)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.options = layerwise.Options{Checkpoint: filepath.Join(t.TempDir(), "state"), CheckpointEvery: time.Nanosecond}
	var epochs []int
	c.options.Progress = func(p layerwise.Progress) {
		if p.Stage == "layer 1" && p.Epoch > 0 {
			epochs = append(epochs, p.Epoch)
		}
		if p.Epoch == 4 {
			cancel()
		}
	}
	if _, err := c.fit(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	epochs = nil
	testkit.Near(t, "the resumed model's predictions", c.values(t), want, 0)
	if slices.Min(epochs) != 4 {
		t.Errorf("resumed in epoch %d", slices.Min(epochs))
	}
	c.pairs[500].Same = !c.pairs[500].Same
	_, err := c.fit(t.Context())
	testkit.Fails(t, err, "other data")

	stop := make(chan struct{})
	close(stop)
	c.options = layerwise.Options{Stop: stop}
	m, err := c.fit(t.Context())
	testkit.Must(t, err)
	if curve := m.Stages()[0].Curve; len(curve) != 0 {
		t.Errorf("trained for %d epochs after Stop", len(curve))
	}
}

func TestPairsRefuseBadInput(t *testing.T) {
	hiddenStage := func(spread float64) func(*pairCall) {
		return func(c *pairCall) {
			c.plan.Hidden[0].Layers, c.plan.Hidden[0].Train.Rate = []nodes.Layer{&nodes.Dense{Width: 4, Spread: spread}}, 1e-6
		}
	}
	for phrase, change := range map[string]func(*pairCall){
		"the data has no rows":        func(c *pairCall) { c.data = nil },
		"NaN":                         func(c *pairCall) { c.data.X = dense.Of([]float64{1, math.NaN(), 2}, 3, 1) },
		"Weights do not apply":        func(c *pairCall) { c.data.Weights = make([]float64, 300) },
		"0 pairs are marked the same": func(c *pairCall) { c.pairs = nil },
		"and 0 different":             func(c *pairCall) { c.pairs = []layerwise.Pair{{A: 0, B: 3, Same: true}} },
		"pair 7 is of rows 300 and":   func(c *pairCall) { c.pairs[7].A = 300 },
		"and -1, but":                 func(c *pairCall) { c.pairs[7].B = -1 },
		"and itself":                  func(c *pairCall) { c.pairs[7].B = c.pairs[7].A },
		"Holdout is 298":              func(c *pairCall) { c.options.Holdout = 298 },
		"the labelled rows: dataset":  func(c *pairCall) { c.labelled = nil },
		`none has the class "2"`:      func(c *pairCall) { c.labelled = rings.Select([]int{0, 1}) },
		"pairs teach classes":         func(c *pairCall) { c.labelled = toy.Waves(5, 2, 1) },
		"takes rows of shape [2]":     func(c *pairCall) { c.labelled = toy.Strokes(3, 8, 1) },
		"no Hidden stage":             func(c *pairCall) { c.plan.Hidden = nil },
		"Output has no layers":        func(c *pairCall) { c.plan.Output.Layers = nil },
		"HiddenLoss does not apply":   func(c *pairCall) { c.plan.HiddenLoss = nodes.SRS2 },
		"FineTune does not apply":     func(c *pairCall) { c.plan.FineTune = &layerwise.Stage{} },
		"Smoothing does not apply":    func(c *pairCall) { c.plan.Hidden[0].Smoothing = 0.1 },
		"layer 1: Solve":              func(c *pairCall) { c.plan.Hidden[0].Solve = true },
		`OutputLoss "squared-error"`:  func(c *pairCall) { c.plan.OutputLoss = layerwise.SquaredError },
		"unbounded":                   func(c *pairCall) { c.plan.Output.Layers[0] = &nodes.Expansion{Kernel: kernel.Linear{}} },
		"looks alike":                 hiddenStage(1e-4),
		"far apart":                   hiddenStage(1e4),
	} {
		t.Run(phrase, func(t *testing.T) {
			c := newPairCall(rings)
			change(c)
			_, err := c.fit(t.Context())
			testkit.Fails(t, err, "layerwise.FitPairs", phrase)
		})
	}
}
