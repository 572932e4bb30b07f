package layerwise_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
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
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

var (
	rings, ringsTest = toy.Rings(300, 3, 1), toy.Rings(300, 3, 2)
	brief            = train.Config{Epochs: 12, BatchSize: 50, Rate: 0.05}
)

// twoLayers returns a fresh plan whose first layer has this kernel.
func twoLayers(first kernel.Kernel) layerwise.Plan {
	return layerwise.Plan{
		Hidden: []layerwise.Stage{{Layers: []nodes.Layer{&nodes.Expansion{Kernel: first, Width: 4, Count: 40, Spread: 0.1}, &nodes.Dropout{Rate: 0.01}}, Train: brief}},
		Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Count: 20, Spread: 0.01}}, Train: brief, Ridge: 0.01},
	}
}

func ExampleFit() {
	// The first layer is half kernel units and half ReLU; the second is kernel machines.
	mixed := nodes.Parallel{&nodes.Units{Width: 12}, nodes.Sequence{&nodes.Dense{Width: 12}, &nodes.ReLU{}}}
	settings := train.Config{Epochs: 30, BatchSize: 50, Rate: 0.03}
	m, err := layerwise.Fit(context.Background(), rings, layerwise.Plan{
		Hidden: []layerwise.Stage{{Layers: []nodes.Layer{mixed, &nodes.Dense{Width: 4}}, Train: settings}},
		Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 30}}, Train: settings},
	}, layerwise.Options{})
	if err != nil {
		panic(err)
	}
	stages := m.Stages()
	fmt.Println(stages[0].Name, "is aligned:", stages[0].Alignment > 0.95)
	fmt.Println(stages[1].Name, "is accurate:", stages[1].Error < 0.02)
	// Output:
	// layer 1 is aligned: true
	// output layer is accurate: true
}

func fit(t *testing.T, plan layerwise.Plan, options layerwise.Options) *model.Model {
	t.Helper()
	m, err := layerwise.Fit(t.Context(), rings, plan, options)
	testkit.Must(t, err)
	return m
}

func expansions(m *model.Model) (all []*nodes.Expansion) {
	for layer := range nodes.Walk(m.Spec().Layers...) {
		if expansion, ok := layer.(*nodes.Expansion); ok {
			all = append(all, expansion)
		}
	}
	return all
}

func sameBits(t *testing.T, a, b *model.Model) {
	t.Helper()
	testkit.Near(t, "the predictions", toy.Values(t, a, ringsTest), toy.Values(t, b, ringsTest), 0)
}

// counting is a Gaussian that counts its calls.
type counting struct{ calls *atomic.Int64 }

func (counting) Radial() bool { return true }

func (c counting) At(r2 float64) (value, slope float64) {
	c.calls.Add(1)
	return kernel.Gaussian{Sigma: 1}.At(r2)
}

func TestFeaturesAreComputedOnceIfTheyFit(t *testing.T) {
	const once = 300 * 40
	cached, recomputed := counting{new(atomic.Int64)}, counting{new(atomic.Int64)}
	roomy, tight := fit(t, twoLayers(cached), layerwise.Options{}), fit(t, twoLayers(recomputed), layerwise.Options{Memory: 1})
	// Starting the layer and centring its features each look at a sample, which here is every row.
	if cached.calls.Load() > 5*once || recomputed.calls.Load() < 24*once {
		t.Errorf("%d kernel values with a cache, and %d without", cached.calls.Load(), recomputed.calls.Load())
	}
	testkit.Near(t, "the predictions without a cache", toy.Values(t, tight, ringsTest), toy.Values(t, roomy, ringsTest), 1e-3)
}

func TestAStackSharesFeaturesBetweenTrials(t *testing.T) {
	k := counting{new(atomic.Int64)}
	stack, err := layerwise.NewStack(rings, layerwise.Options{})
	testkit.Must(t, err)
	try := func() (*model.Model, int64) {
		before := k.calls.Load()
		m, err := stack.Output(t.Context(), layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Kernel: k, Count: 40}}, Train: brief}, "")
		testkit.Must(t, err)
		return m, k.calls.Load() - before
	}
	first, firstCalls := try()
	second, secondCalls := try()
	sameBits(t, first, second)
	testkit.AtMost(t, "the second trial's kernel values", float64(secondCalls), float64(firstCalls)/3)
	stack.Close()
	_, err = stack.Output(t.Context(), twoLayers(nil).Output, "")
	testkit.Fails(t, err, "closed")
}

func TestTheSeedFixesEveryBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := fit(t, twoLayers(nil), layerwise.Options{Seed: 5})
	runtime.GOMAXPROCS(3)
	sameBits(t, fit(t, twoLayers(nil), layerwise.Options{Seed: 5}), want)
	if slices.Equal(toy.Values(t, fit(t, twoLayers(nil), layerwise.Options{Seed: 6}), ringsTest), toy.Values(t, want, ringsTest)) {
		t.Error("another seed gave the same model")
	}
}

func TestAKilledRunResumesToTheSameBits(t *testing.T) {
	want := fit(t, twoLayers(nil), layerwise.Options{Holdout: 50})
	for _, stage := range []string{"layer 1", "output layer"} {
		ctx, kill := context.WithCancel(t.Context())
		options := layerwise.Options{Holdout: 50, Checkpoint: filepath.Join(t.TempDir(), "state"), CheckpointEvery: time.Nanosecond}
		options.Progress = func(p layerwise.Progress) {
			if p.Stage == stage && p.Epoch == 5 {
				kill()
			}
		}
		if _, err := layerwise.Fit(ctx, rings, twoLayers(nil), options); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		var first layerwise.Progress
		options.Progress = func(p layerwise.Progress) {
			if first.Epoch == 0 {
				first = p
			}
		}
		sameBits(t, fit(t, twoLayers(nil), options), want)
		if first.Stage != stage || first.Epoch != 5 {
			t.Errorf("resumed at %+v", first)
		}

		_, err := layerwise.Fit(t.Context(), rings, twoLayers(kernel.Laplacian{Sigma: 1}), options)
		testkit.Fails(t, err, "other settings")
		dropped := twoLayers(nil)
		dropped.Hidden[0].Layers[1] = &nodes.Dropout{Rate: 0.5}
		_, err = layerwise.Fit(t.Context(), rings, dropped, options)
		testkit.Fails(t, err, "other settings")
		_, err = layerwise.Fit(t.Context(), ringsTest, twoLayers(nil), options)
		testkit.Fails(t, err, "other data")
		testkit.Must(t, os.WriteFile(options.Checkpoint, []byte("junk"), 0o600))
		_, err = layerwise.Fit(t.Context(), rings, twoLayers(nil), options)
		testkit.Fails(t, err, "cannot be read as a checkpoint")
	}
}

func TestStopReturnsAUsableModel(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	plan := twoLayers(nil)
	plan.Hidden[0].Train.Epochs = 1000
	m := fit(t, plan, layerwise.Options{Stop: ctx.Done(), Progress: func(p layerwise.Progress) {
		if p.Epoch == 10 {
			stop()
		}
	}})
	if epochs := len(m.Stages()[0].Curve); epochs != 10 {
		t.Errorf("the hidden layer ran %d epochs", epochs)
	}
	testkit.AtMost(t, "the test error", toy.Error(t, m, ringsTest), 0.03)
}

func TestCentersMoveWithTheLayersBelow(t *testing.T) {
	upper := &nodes.Expansion{Width: 4, Count: 30}
	m := fit(t, layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Width: 3, Count: 40}, nodes.Parallel{upper, &nodes.Dense{Width: 1}}, &nodes.Dense{}}, Train: brief}}, layerwise.Options{Exact: true})
	testkit.AtMost(t, "the test error", toy.Error(t, m, ringsTest), 0.05)
	images, err := m.Represent(t.Context(), rings.X, 1)
	testkit.Must(t, err)
	for center := range slices.Chunk(dense.Float64s(expansions(m)[1].Centers), 3) {
		nearest := math.Inf(1)
		for image := range slices.Chunk(dense.Float64s(images), 3) {
			nearest = min(nearest, floats.Distance(center, image, 2))
		}
		testkit.AtMost(t, "a centre's distance from the nearest training row's image", nearest, 2e-3)
	}
}

// stacked has two expansions in one stage. Unless they are free, the upper one's centres are rows that travel with each batch.
func stacked(free bool) layerwise.Plan {
	return layerwise.Plan{Output: layerwise.Stage{Train: brief, Penalty: 1e-5, Layers: []nodes.Layer{
		&nodes.Expansion{Width: 4, Count: 60, Spread: 0.1, Free: free},
		&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Count: 60, Spread: 0.01, Free: free},
	}}}
}

func TestTravellingCentersKeepToTheMemoryBudget(t *testing.T) {
	toy.Learns(t, fit(t, stacked(false), layerwise.Options{Memory: 40 << 10}), nil, ringsTest, 0.07)
	if testing.Short() {
		return
	}
	const rows, tableMiB = 6000, 6000 * 6000 * 4 >> 20
	all := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Width: 2}, &nodes.Expansion{}}, Train: train.Config{Epochs: 1, BatchSize: rows}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := layerwise.Fit(t.Context(), toy.Rings(rows, 2, 1), layerwise.Plan{Output: all}, layerwise.Options{Holdout: -1, Memory: 64 << 20})
	runtime.ReadMemStats(&after)
	testkit.Must(t, err)
	testkit.AtMost(t, "the MiB allocated, against a table of the batch's features", float64(after.TotalAlloc-before.TotalAlloc)/(1<<20), 2*tableMiB)
}

func TestFreeCentersResumeAndFold(t *testing.T) {
	want := fit(t, stacked(true), layerwise.Options{Validation: ringsTest})
	toy.Learns(t, want, nil, ringsTest, min(0.05, want.Stages()[0].Error))

	ctx, kill := context.WithCancel(t.Context())
	options := layerwise.Options{Validation: ringsTest, Checkpoint: filepath.Join(t.TempDir(), "state"), CheckpointEvery: time.Nanosecond}
	options.Progress = func(p layerwise.Progress) {
		if p.Epoch == 5 {
			kill()
		}
	}
	if _, err := layerwise.Fit(ctx, rings, stacked(true), options); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	sameBits(t, fit(t, stacked(true), options), want)
}

func TestRidgeReachesALaterFreeExpansion(t *testing.T) {
	var losses []float64
	for _, ridge := range []float64{0, -1} {
		plan := stacked(true)
		plan.Output.Layers[0], plan.Output.Ridge = &nodes.Dense{Width: 4}, ridge
		losses = append(losses, fit(t, plan, layerwise.Options{}).Stages()[0].Loss)
	}
	if losses[0] == losses[1] {
		t.Errorf("with and without whitening, the loss is %v", losses[0])
	}
}

func TestAHiddenLossOfOnesOwn(t *testing.T) {
	plan := twoLayers(nil)
	plan.HiddenLoss = func(k kernel.Kernel, hidden *gorgonia.Node, ideal nodes.Ideal) (*gorgonia.Node, error) {
		must := gorgonia.Must
		return gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Sub(must(nodes.Gram(k, hidden, hidden)), must(ideal.Matrix()))))))
	}
	own := fit(t, plan, layerwise.Options{})
	toy.Learns(t, own, nil, ringsTest, 0.04)

	// That is SRS-2 with no warm start, so the two must train alike.
	plan = twoLayers(nil)
	plan.HiddenLoss = nodes.PlainSRS2
	testkit.Near(t, "the loss", []float64{own.Stages()[0].Loss}, []float64{fit(t, plan, layerwise.Options{}).Stages()[0].Loss}, 1e-3)
}

func TestSeparateValidationDataIsMatchedByClassName(t *testing.T) {
	renamed := toy.Rings(90, 3, 3)
	renamed.Classes = []string{"2", "1", "0"}
	for i, label := range renamed.Labels {
		renamed.Labels[i] = 2 - label
	}
	m := fit(t, twoLayers(nil), layerwise.Options{Validation: renamed})
	if last := m.Stages()[1]; !last.Validated || last.Error != toy.Error(t, m, renamed) || last.Error > 0.03 {
		t.Errorf("got %+v", last)
	}
}

func TestFailuresSayWhatToChange(t *testing.T) {
	type setup struct {
		layerwise.Plan
		layerwise.Options
	}
	next := func(s *setup) *nodes.Expansion { return s.Output.Layers[0].(*nodes.Expansion) }
	vanilla := func() gorgonia.Solver { return gorgonia.NewVanillaSolver() }
	for phrase, spoil := range map[string]func(*setup){
		"layer 1: every pair of rows is far apart": func(s *setup) { s.Holdout, next(s).Kernel = 100, kernel.Gaussian{Sigma: 1e-6} },
		"layer 1: every pair of rows looks alike":  func(s *setup) { next(s).Kernel = kernel.Gaussian{Sigma: 1e6} },
		"output layer: the loss is":                func(s *setup) { s.Output.Train, s.Output.Penalty = train.Config{Solver: vanilla, Rate: 1e9}, 1 },
		"kernel.Polynomial, is unbounded":          func(s *setup) { next(s).Kernel = kernel.Polynomial{Scale: 1, Degree: 2} },
		"has 5 outputs, but the data has 3":        func(s *setup) { next(s).Width = 5 },
		"no weights to train":                      func(s *setup) { s.Hidden[0].Layers = []nodes.Layer{&nodes.ReLU{}} },
		"no layers":                                func(s *setup) { s.Output.Layers = nil },
		"Ridge is 0.01":                            func(s *setup) { s.Output.Layers[0] = &nodes.Dense{} },
		"BatchSize must be at least 2":             func(s *setup) { s.Hidden[0].Train.BatchSize = 1 },
		"Patience does not apply":                  func(s *setup) { s.Output.Train.Patience = 3 },
		"Penalty is -1":                            func(s *setup) { s.Output.Penalty = -1 },
		`"squared-error" does not apply`:           func(s *setup) { s.OutputLoss = layerwise.SquaredError },

		"too few to train on":        func(s *setup) { s.Holdout = 300 },
		"its rows have shape":        func(s *setup) { s.Validation = toy.Strokes(9, 6, 1) },
		"neither Labels nor Targets": func(s *setup) { s.Validation = &dataset.Set{X: rings.X} },
	} {
		s := setup{Plan: twoLayers(nil)}
		spoil(&s)
		_, err := layerwise.Fit(t.Context(), rings, s.Plan, s.Options)
		testkit.Fails(t, err, phrase)
	}
}

func TestRareClassesGetACenter(t *testing.T) {
	data, layer := toy.Rings(4000, 1, 1), &nodes.Expansion{Count: 210}
	for row := range 15 {
		data.Labels[row], dense.Floats[float32](data.X)[2*row] = 1+row/3, float32(100*(1+row/3))
	}
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{layer}, Train: train.Config{Epochs: 1}}}, layerwise.Options{Holdout: -1})
	testkit.Must(t, err)
	far := slices.DeleteFunc(dense.Float64s(expansions(m)[0].Centers), func(v float64) bool { return v < 100 })
	testkit.Near(t, "the rare rows among the centres", slices.Sorted(slices.Values(far)), []float64{100, 200, 300, 400, 500}, 0)
}

func TestAWideTableKeepsItsRareFeatures(t *testing.T) {
	if testing.Short() {
		t.Skip("needs more values than a sample holds")
	}
	const size = 4400
	data, scaler := &dataset.Set{X: dense.Zeros(tensor.Float32, size, size), Labels: make([]int, size)}, &nodes.Standardize{}
	for i := range size {
		data.Labels[i], dense.Floats[float32](data.X)[i*size+i] = i%2, 1
	}
	stack, err := layerwise.NewStack(data, layerwise.Options{Holdout: -1})
	testkit.Must(t, err)
	defer stack.Close()
	testkit.Must(t, stack.Prepare(t.Context(), scaler))
	testkit.Near(t, "the gains", dense.Float64s(scaler.Gain), slices.Repeat([]float64{1}, size), 0)
}

func TestSmoothingLeavesProbabilitiesSharp(t *testing.T) {
	stage := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 40}}, Train: train.Config{Epochs: 40, BatchSize: 50, Rate: 0.2}, Smoothing: 0.3}
	m := fit(t, layerwise.Plan{Output: stage}, layerwise.Options{})
	var confidence float64
	for probabilities := range slices.Chunk(toy.Values(t, m, ringsTest), 3) {
		confidence += slices.Max(probabilities) / 300
	}
	// The outputs themselves aim at 0.8, where the loss cannot fall below their entropy.
	if loss := m.Stages()[0].Curve[39].Loss; loss < 0.63 || confidence < 0.95 {
		t.Errorf("the loss is %v, and the mean confidence %v", loss, confidence)
	}
}

func TestEachCentreIsTheMeanOfThreeRowsThatNoOtherHas(t *testing.T) {
	// Row i marks feature i alone, so a centre shows its rows.
	const rows = 31
	data := &dataset.Set{X: dense.Zeros(tensor.Float64, rows, rows)}
	for i := range rows {
		dense.Floats[float64](data.X)[i*rows+i], data.Labels = 1, append(data.Labels, i%2)
	}
	for _, stage := range []layerwise.Stage{{Train: train.Config{Epochs: 1}}, {Solve: true, Penalty: 1e-3}} {
		stage.Layers = []nodes.Layer{&nodes.Expansion{}}
		m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Output: stage}, layerwise.Options{})
		testkit.Must(t, err)
		uses := make([]float64, rows)
		for center := range slices.Chunk(dense.Float64s(expansions(m)[0].Centers), rows) {
			testkit.Near(t, "a centre's greatest share of a row", []float64{slices.Max(center)}, []float64{1.0 / 3}, 1e-9)
			floats.AddScaled(uses, 3, center)
		}
		testkit.Near(t, "the most uses of a row, and of all", []float64{slices.Max(uses), floats.Sum(uses)}, []float64{1, 30}, 1e-9)
	}
	_, err := layerwise.Fit(t.Context(), data.Select([]int{0, 1}), layerwise.Plan{Output: solvedStage(0)}, layerwise.Options{})
	testkit.Fails(t, err, "mean of 3 distinct training rows", "Exact")
}
