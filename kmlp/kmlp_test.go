package kmlp_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

var rings, ringsTest = toy.Rings(240, 3, 1), toy.Rings(300, 3, 2)

func ExampleFit() {
	ctx := context.Background()
	exclusiveOr := &dataset.Set{
		X:       tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float32{0, 0, 0, 1, 1, 0, 1, 1})),
		Labels:  []int{0, 1, 1, 0},
		Classes: []string{"same", "different"},
	}
	m, err := kmlp.Fit(ctx, exclusiveOr, kmlp.Config{})
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := m.Predict(ctx, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{0.9, 0.1, 0.8, 1})))
	fmt.Println(predictions[0].Class, predictions[1].Class, err)
	// Output: different same <nil>
}

// small keeps a test quick.
func small(c kmlp.Config) kmlp.Config {
	if c.Depth != kmlp.NoHidden {
		c.Width, c.UpperCenters = 6, cmp.Or(c.UpperCenters, 32)
	}
	if c.Depth != kmlp.NoHidden && c.Method != layerwise.Backprop {
		c.OutputTrain.Epochs = cmp.Or(c.Train.Epochs, 20)
	}
	c.Centers = cmp.Or(c.Centers, 48)
	return c
}

func TestEveryWayLearns(t *testing.T) {
	configs := map[string]kmlp.Config{
		"two hidden layers": {Depth: 2}, "no hidden layer": {Depth: kmlp.NoHidden}, "all rows": {Centers: kmlp.AllRows},
		"more centres than rows": {Centers: 300, UpperCenters: 300, Train: train.Config{Epochs: 5}},
		"hinge":                  {OutputLoss: layerwise.Hinge, Penalty: 1e-3}, "SRS-1": {HiddenLoss: nodes.SRS1}, "SRS-2": {HiddenLoss: nodes.SRS2},
		"other kernels":          {Kernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: 4}, UpperKernel: kernel.Relative{Kernel: kernel.Matern32{Sigma: 3}}},
		"unbounded, by backprop": {UpperKernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: 2}, Method: layerwise.Backprop},
	}
	for _, form := range []kmlp.Form{kmlp.Fast, kmlp.Parametric, kmlp.RFF} {
		for _, method := range []layerwise.Method{layerwise.Greedy, layerwise.Backprop, layerwise.FineTuned} {
			configs[fmt.Sprint(form, " ", method)] = kmlp.Config{Form: form, Method: method}
		}
	}
	for name, solver := range toy.Solvers() {
		configs[name] = kmlp.Config{Train: solver}
	}
	for name, c := range configs {
		t.Run(name, func(t *testing.T) {
			m, err := kmlp.Fit(t.Context(), rings, small(c))
			toy.Learns(t, m, err, ringsTest, 0.04)
		})
	}
}

func TestALowRateDoesNotStarveTheOutputLayer(t *testing.T) {
	m, err := kmlp.Fit(t.Context(), rings, small(kmlp.Config{Train: train.Config{Rate: 1e-3, Epochs: 60}}))
	testkit.Must(t, err)
	testkit.AtMost(t, "the output layer's loss", m.Stages()[1].Loss, 0.2)
}

func TestFreeCentersLearnInAnyUnits(t *testing.T) {
	data, test, err := pendigits.Load()
	testkit.Must(t, err)
	_, some := data.Holdout(1000, 1)
	data = data.Select(some)
	for _, factor := range []float32{1e-4, 1e7} { // one after the other
		for _, set := range []*dataset.Set{data, test} {
			_, err := set.X.MulScalar(factor, true, tensor.UseUnsafe())
			testkit.Must(t, err)
		}
		c := kmlp.Config{Form: kmlp.Parametric, Method: layerwise.Backprop, Depth: 2, Raw: true, Centers: 40, Width: 16, UpperCenters: 40}
		m, err := kmlp.Fit(t.Context(), data, c)
		toy.Learns(t, m, err, test, 0.07)
	}
}

func TestSRS1SurvivesTenClasses(t *testing.T) {
	data, test, err := pendigits.Load()
	testkit.Must(t, err)
	_, some := data.Holdout(800, 1)
	m, err := kmlp.Fit(t.Context(), data.Select(some), kmlp.Config{HiddenLoss: nodes.SRS1, Centers: 100, Width: 12, UpperCenters: 50})
	toy.Learns(t, m, err, test, 0.08)
}

func TestBinaryInFloat64(t *testing.T) {
	data := toy.Rings(100, 2, 1)
	data.X = dense.As(tensor.Float64, data.X)
	m, err := kmlp.Fit(t.Context(), data, small(kmlp.Config{}))
	toy.Learns(t, m, err, toy.Rings(100, 2, 2), 0.01)
	if m.Spec().Dtype != tensor.Float64 {
		t.Errorf("trained in %v", m.Spec().Dtype)
	}
}

func TestScalingTheDataChangesNothing(t *testing.T) {
	times10 := func(data *dataset.Set) *dataset.Set {
		x := dense.Float64s(data.X)
		floats.Scale(10, x)
		return &dataset.Set{X: dense.From(tensor.Float32, x, data.X.Shape()...), Labels: data.Labels}
	}
	for _, raw := range []bool{false, true} {
		plain, err := kmlp.Fit(t.Context(), rings, small(kmlp.Config{Raw: raw}))
		testkit.Must(t, err)
		scaled, err := kmlp.Fit(t.Context(), times10(rings), small(kmlp.Config{Raw: raw}))
		testkit.Must(t, err)
		testkit.Near(t, "the probabilities", toy.Values(t, scaled, times10(ringsTest)), toy.Values(t, plain, ringsTest), 0.01)
	}
}

func TestRegression(t *testing.T) {
	data, test := toy.Waves(400, 2, 1), toy.Waves(200, 2, 2)
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{Centers: 80})
	toy.Learns(t, m, err, test, 0.7)
	m, err = kmlp.Fit(t.Context(), data, small(kmlp.Config{Depth: 1, Centers: 80}))
	toy.Learns(t, m, err, test, 1.5)
}

func TestLearntScalesFindTheFeaturesThatMatter(t *testing.T) {
	data, test := toy.Waves(300, 8, 1), toy.Waves(200, 8, 2)
	plain, err := kmlp.Fit(t.Context(), data, kmlp.Config{Centers: 80})
	testkit.Must(t, err)
	scaled, err := kmlp.Fit(t.Context(), data, kmlp.Config{Centers: 80, LearnScales: true})
	toy.Learns(t, scaled, err, test, toy.Error(t, plain, test)/2)
}

func TestUnskewingUndoesALongTail(t *testing.T) {
	stretched := func(seed uint64) *dataset.Set {
		data := toy.Rings(300, 3, seed)
		for i, v := range dense.Floats[float32](data.X) {
			dense.Floats[float32](data.X)[i] = float32(math.Exp(float64(v)))
		}
		return data
	}
	c := kmlp.Config{Depth: kmlp.NoHidden, Centers: 60}
	plain, err := kmlp.Fit(t.Context(), stretched(1), c)
	testkit.Must(t, err)
	c.Unskew = true
	unskewed, err := kmlp.Fit(t.Context(), stretched(1), c)
	toy.Learns(t, unskewed, err, stretched(2), toy.Error(t, plain, stretched(2))/2)
}

func TestAutoDepthAddsOnlyLayersThatHelp(t *testing.T) {
	for _, c := range []struct {
		first  kernel.Kernel
		stages int
	}{{nil, 1}, {kernel.Linear{}, 2}} { // a linear machine cannot part rings, but a Gaussian one on top of it can
		config := small(kmlp.Config{Depth: kmlp.AutoDepth, Kernel: c.first, UpperCenters: 80})
		m, err := kmlp.Fit(t.Context(), rings, config)
		toy.Learns(t, m, err, ringsTest, 0.1)
		if got := len(m.Stages()); got < c.stages || c.first == nil && got > 1 {
			t.Errorf("with %T first: %d stages", c.first, got)
		}
	}
}

func TestPrune(t *testing.T) {
	c := small(kmlp.Config{Centers: 120, Train: train.Config{Epochs: 12}, Options: layerwise.Options{Validation: toy.Rings(200, 3, 3)}})
	m, err := kmlp.Fit(t.Context(), rings, c)
	testkit.Must(t, err)
	before := toy.Values(t, m, ringsTest)
	pruned, err := kmlp.Prune(t.Context(), m, rings, c, 0.01)
	testkit.Near(t, "the original's predictions", toy.Values(t, m, ringsTest), before, 0)
	toy.Learns(t, pruned, err, c.Validation, toy.Error(t, m, c.Validation)+0.01)
	testkit.AtMost(t, "the centres kept", float64(pruned.Spec().Layers[1].(*nodes.Expansion).Count), 40)

	c.Memory = 200
	_, err = kmlp.Prune(t.Context(), m, rings, c, 0.01)
	testkit.Fails(t, err, "raise Memory")

	c.Memory = -1 << 20
	_, err = kmlp.Prune(t.Context(), m, rings, c, 0.01)
	testkit.Fails(t, err, "Memory is -1048576")

	c.Validation, c.Memory = nil, 0
	m, err = kmlp.Fit(t.Context(), rings, c)
	testkit.Must(t, err)
	_, err = kmlp.Prune(t.Context(), m, rings, c, 0.01)
	testkit.Fails(t, err, "validation data")
}

func TestComplexity(t *testing.T) {
	layer := func(k kernel.Kernel, inputs int, alpha ...float64) nodes.Layer {
		width := len(alpha) / 2
		return &nodes.Expansion{Kernel: k, Centers: dense.Zeros(tensor.Float64, 2, inputs), Alpha: dense.Of(alpha, 2, width), Bias: dense.Zeros(tensor.Float64, width)}
	}
	m, err := model.New(model.Spec{Shape: []int{1}, Dtype: tensor.Float64, Layers: []nodes.Layer{
		layer(kernel.Linear{}, 1, 9, 9, 9, 9, 9, 9), layer(kernel.Gaussian{Sigma: 2}, 3, 1, -2, 1, 3), layer(kernel.Laplacian{Sigma: 4}, 2, -3, 4),
	}})
	testkit.Must(t, err)
	bound, err := kmlp.Complexity(m)
	testkit.Must(t, err)
	testkit.Near(t, "the bound", []float64{bound}, []float64{2 * 3 * (5 * math.Exp(-0.5) / 2 * 2) * (7.0 / 4)}, 1e-5)
}

func TestBadInputNamesTheCause(t *testing.T) {
	withNaN := toy.Rings(20, 2, 1)
	dense.Floats[float32](withNaN.X)[5] = float32(math.NaN())
	for phrase, data := range map[string]*dataset.Set{
		"no rows": {}, "kmlp": nil, "NaN": withNaN, "class": toy.Rings(20, 1, 1),
		"int":    {X: tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]int{1, 2})), Labels: []int{0, 1}},
		"differ": {X: dense.Zeros(tensor.Float32, 2, 3), Labels: []int{0, 1}},
	} {
		_, err := kmlp.Fit(t.Context(), data, kmlp.Config{})
		testkit.Fails(t, err, phrase)
	}
	for phrase, c := range map[string]kmlp.Config{
		"Sigma is 0": {Kernel: kernel.Gaussian{}}, "unbounded": {UpperKernel: kernel.Linear{}}, "Width is -1": {Width: -1},
		`Form is "slow"`: {Form: "slow"}, `Method is "magic"`: {Method: "magic"},
		"Width does not apply with no hidden layer":    {Depth: kmlp.NoHidden, Width: 3},
		"HiddenLoss does not apply to backpropagation": {Method: layerwise.Backprop, HiddenLoss: nodes.SRS2},
		"Unskew does not apply to Raw":                 {Unskew: true, Raw: true},
		"shift-invariant":                              {Form: kmlp.RFF, Kernel: kernel.Linear{}},
		"moved no weight":                              {Train: train.Config{Solver: func() gorgonia.Solver { return gorgonia.NewAdamW() }}},
	} {
		_, err := kmlp.Fit(t.Context(), rings, c)
		testkit.Fails(t, err, phrase)
	}
}

// BenchmarkPredictRow reports the median time in which the demo's model predicts one row.
func BenchmarkPredictRow(b *testing.B) {
	data, test, err := pendigits.Load()
	testkit.Must(b, err)
	m, err := kmlp.Fit(b.Context(), data, kmlp.Config{})
	testkit.Must(b, err)
	row := dense.Rows(test.X, 0, 1)
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := m.Predict(b.Context(), row)
		times = append(times, time.Since(start))
		testkit.Must(b, err)
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e6, "median-µs")
}
