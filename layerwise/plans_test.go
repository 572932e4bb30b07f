package layerwise_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// These tests are of plans as users write them: nested, reused, and with the settings left alone.

// embedding and holding are a user's layers that describe nothing.
type embedding struct{ *nodes.Expansion }

type holding struct{ inner nodes.Layer }

func (l *holding) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return l.inner.Start(sample, rng)
}

func (l *holding) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return l.inner.Apply(s, x)
}

func TestEachFitOfAPlanStartsAfresh(t *testing.T) {
	build := func() (layerwise.Plan, *nodes.Expansion) {
		first := &nodes.Expansion{Width: 4, Count: 40}
		preset := &nodes.Scale{Gain: dense.Of([]float32{1, 2, 3, 4}, 4)}
		return layerwise.Plan{
			Prepare: []nodes.Layer{&nodes.Standardize{}},
			Hidden:  []layerwise.Stage{{Layers: []nodes.Layer{&holding{first}, preset}, Train: brief}},
			Output:  layerwise.Stage{Layers: []nodes.Layer{nodes.Sequence{&nodes.Expansion{}}}, Train: brief},
		}, first
	}
	plan, first := build()
	m := fit(t, plan, layerwise.Options{})
	want := toy.Values(t, m, ringsTest)
	if first.Alpha != nil || first.Kernel != nil {
		t.Error("the fit has changed its plan")
	}

	other, fresh := toy.Rings(200, 4, 5), func(count int) layerwise.Plan {
		plan, first := build()
		first.Count = count
		return plan
	}
	refit := func(plan layerwise.Plan) *model.Model {
		m, err := layerwise.Fit(t.Context(), other, plan, layerwise.Options{})
		testkit.Must(t, err)
		return m
	}
	sameBits(t, refit(plan), refit(fresh(40)))
	testkit.Near(t, "the first model's predictions", toy.Values(t, m, ringsTest), want, 0)

	first.Count = 25 // a setting that the user changes between fits stays changed
	var folds errgroup.Group
	models := make([]*model.Model, 2)
	for i := range models {
		folds.Go(func() (err error) {
			models[i], err = layerwise.Fit(t.Context(), other, plan, layerwise.Options{})
			return err
		})
	}
	testkit.Must(t, folds.Wait())
	sameBits(t, models[0], refit(fresh(25)))
	sameBits(t, models[1], models[0])
}

func TestAModelsLayersKeepTheirWeightsInAnotherPlan(t *testing.T) {
	body := fit(t, twoLayers(nil), layerwise.Options{}).Spec().Layers[:2]
	above := fit(t, layerwise.Plan{Prepare: body, Output: twoLayers(nil).Output}, layerwise.Options{}).Spec().Layers
	testkit.Near(t, "the body's weights", dense.Float64s(above[0].(*nodes.Expansion).Alpha), dense.Float64s(body[0].(*nodes.Expansion).Alpha), 0)
}

func TestAPlanWithAnotherOutputIsStandardisedAnew(t *testing.T) {
	plan := layerwise.Plan{Prepare: []nodes.Layer{&nodes.Standardize{}}}
	for _, shift := range []float32{0, 100} {
		data := toy.Rings(300, 3, 1)
		for at := range dense.Floats[float32](data.X) {
			dense.Floats[float32](data.X)[at] += shift
		}
		plan.Output = layerwise.Stage{Layers: []nodes.Layer{&nodes.Dense{}}, Train: train.Config{Epochs: 1}}
		m, err := layerwise.Fit(t.Context(), data, plan, layerwise.Options{})
		testkit.Must(t, err)
		testkit.Near(t, "the means", dense.Float64s(m.Spec().Layers[0].(*nodes.Standardize).Mean), []float32{shift, shift}, 0.2)
	}
}

func someDigits(t *testing.T) (data, test *dataset.Set) {
	data, test, err := pendigits.Load()
	testkit.Must(t, err)
	rows, _ := data.Holdout(data.Len()-2000, 1)
	return data.Select(rows), test
}

func TestAnExpansionIsWhitenedWhereverItLies(t *testing.T) {
	data, test := someDigits(t)
	var want []float64
	for _, wrap := range []func(*nodes.Expansion) nodes.Layer{
		func(l *nodes.Expansion) nodes.Layer { return l },
		func(l *nodes.Expansion) nodes.Layer { return nodes.Sequence{l} },
		func(l *nodes.Expansion) nodes.Layer { return nodes.Parallel{l} },
		func(l *nodes.Expansion) nodes.Layer { return embedding{l} },
		func(l *nodes.Expansion) nodes.Layer { return &holding{nodes.Sequence{&nodes.Dropout{}, l}} },
	} {
		layer := wrap(&nodes.Expansion{Count: 100})
		stage := layerwise.Stage{Layers: []nodes.Layer{layer}, Train: train.Config{Epochs: 5}, Penalty: 1e-5}
		m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Prepare: []nodes.Layer{&nodes.Standardize{}}, Output: stage}, layerwise.Options{})
		testkit.Must(t, err)
		if want == nil {
			want = toy.Values(t, m, test)
		}
		testkit.AtMost(t, "the test error", toy.Error(t, m, test), 0.07)
		testkit.Near(t, fmt.Sprintf("the predictions inside a %T", layer), toy.Values(t, m, test), want, 0.01)
	}
}

func TestAKMLPNeedsNoSettings(t *testing.T) {
	data, test := someDigits(t)
	for name, next := range map[string]kernel.Kernel{"nil": nil, "narrow": kernel.Gaussian{Sigma: 0.1}, "wide": kernel.Laplacian{Sigma: 9}} {
		m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{
			Prepare: []nodes.Layer{&nodes.Standardize{}},
			Hidden:  []layerwise.Stage{{Layers: []nodes.Layer{&nodes.Expansion{Width: 16, Count: 200}}}},
			Output:  layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Kernel: next, Count: 100}}},
		}, layerwise.Options{})
		testkit.Must(t, err)
		testkit.AtMost(t, "the test error under a kernel that is "+name, toy.Error(t, m, test), 0.05)
	}
}

func TestNestedCentersMoveWithTheLayersBelow(t *testing.T) {
	lower, upper := &nodes.Dense{Width: 3}, &nodes.Expansion{Count: 30}
	m := fit(t, layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{&holding{nodes.Sequence{lower, upper}}}, Train: brief}}, layerwise.Options{Exact: true})
	testkit.AtMost(t, "the test error", toy.Error(t, m, ringsTest), 0.05)
	trained := m.Spec().Layers[0].(*holding).inner.(nodes.Sequence)
	below, err := model.New(model.Spec{Layers: trained[:1], Shape: []int{2}})
	testkit.Must(t, err)
	images := slices.Collect(slices.Chunk(toy.Values(t, below, rings), 3))
	for center := range slices.Chunk(dense.Float64s(expansions(m)[0].Centers), 3) {
		if !slices.ContainsFunc(images, func(image []float64) bool { return floats.Distance(center, image, 2) < 2e-3 }) {
			t.Fatalf("the centre %v is no training row's image", center)
		}
	}
}

// bumps is a user's Splitter: a linear map of three bumps.
type bumps struct {
	linear nodes.Dense
	runs   *atomic.Int64
}

type withBumps struct{ runs *atomic.Int64 }

func (withBumps) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (l withBumps) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	axes := s.Fixed("axes", dense.Of([]float32{1, 0, 0, 1, 0, 0}, 3, 2))
	return nodes.Gram(kernel.Product{counting{l.runs}, kernel.Gaussian{Sigma: 2}}, x, axes)
}

func (l *bumps) Split() (nodes.Layer, *nodes.Dense) { return withBumps{l.runs}, &l.linear }

func (l *bumps) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return nodes.Sequence{withBumps{l.runs}, &l.linear}.Start(sample, rng)
}

func (l *bumps) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Apply(x, withBumps{l.runs}, &l.linear)
}

func TestAUsersSplitterHasItsFeaturesComputedOnce(t *testing.T) {
	layer := &bumps{linear: nodes.Dense{Width: 1}, runs: new(atomic.Int64)}
	layers := []nodes.Layer{layer, &nodes.Dense{Width: 8}, &nodes.Tanh{}, &nodes.Dense{}}
	m := fit(t, layerwise.Plan{Output: layerwise.Stage{Layers: layers, Train: train.Config{Epochs: 60, BatchSize: 50, Rate: 0.05}}}, layerwise.Options{})
	testkit.AtMost(t, "the passes over the rows", float64(layer.runs.Load())/(300*3), 5)
	testkit.AtMost(t, "the test error", toy.Error(t, m, ringsTest), 0.1)
}

func TestALearntBandwidthIgnoresNoise(t *testing.T) {
	data, test := toy.Waves(500, 6, 1), toy.Waves(300, 6, 2)
	rmse := func(k kernel.Kernel) (float64, *nodes.Expansion) {
		layer := &nodes.Expansion{Kernel: k, Count: 100}
		m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{layer}}}, layerwise.Options{})
		testkit.Must(t, err)
		return toy.Error(t, m, test), expansions(m)[0]
	}
	fixed, _ := rmse(nil)
	learnt, layer := rmse(&nodes.LearntBandwidth{PerFeature: true})
	logs := dense.Float64s(layer.Kernel.(*nodes.LearntBandwidth).LogLength)
	testkit.AtMost(t, "the RMSE, over that of a fixed bandwidth", learnt/fixed, 0.3)
	testkit.AtMost(t, "the lengths of the features that matter", slices.Max(logs[:2]), slices.Min(logs[2:])-0.75)
}

func TestAHiddenStageTakesAnyBoundedKernel(t *testing.T) {
	gaussian := kernel.Relative{Kernel: kernel.Gaussian{Sigma: 1}}
	plan := func(next kernel.Kernel) layerwise.Plan {
		plan := twoLayers(kernel.Sum{gaussian, kernel.Linear{}})
		plan.Output.Layers[0].(*nodes.Expansion).Kernel = next
		return plan
	}
	for _, next := range []kernel.Kernel{kernel.Sum{gaussian, kernel.Laplacian{Sigma: 1}}, &nodes.LearntBandwidth{Kernel: gaussian}} {
		toy.Learns(t, fit(t, plan(next), layerwise.Options{}), nil, ringsTest, 0.05)
	}
	_, err := layerwise.Fit(t.Context(), rings, plan(kernel.Sum{gaussian, kernel.Linear{}}), layerwise.Options{})
	testkit.Fails(t, err, "kernel.Sum, is unbounded")
}
