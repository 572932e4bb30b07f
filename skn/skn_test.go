package skn_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

var (
	rings, ringsTest = toy.Rings(240, 3, 1), toy.Rings(300, 3, 2)
	polynomial       = kernel.Relative{Kernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: 2}}
)

func ExampleFit() {
	m, err := skn.Fit(context.Background(), rings, skn.Config{Form: skn.Parametric, Depth: 2, Width: 24})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(context.Background(), ringsTest)
	fmt.Println(wrong < 0.04, err)
	// Output: true <nil>
}

func TestEveryWayLearns(t *testing.T) {
	configs := map[string]skn.Config{
		"np polynomial": {Kernel: polynomial, Depth: 2}, "param polynomial": {Form: skn.Parametric, Kernel: polynomial, Depth: 3},
		"four layers": {Depth: 4}, "part of a layer": {Plain: 4, Depth: 2}, "scales": {LearnScales: true}, "hinge": {OutputLoss: layerwise.Hinge},
		"mlp with extras": {Form: skn.MLP, BatchNorm: true, Dropout: 0.05, Train: train.Config{Rate: 0.02}},
	}
	for _, form := range []skn.Form{skn.NonParametric, skn.Parametric, skn.RFF, skn.MLP} {
		for _, method := range []layerwise.Method{layerwise.Greedy, layerwise.Backprop, layerwise.FineTuned} {
			configs[fmt.Sprint(form, " ", method)] = skn.Config{Form: form, Method: method, Depth: 2, Train: train.Config{Rate: 0.03}}
		}
	}
	for name, solver := range toy.Solvers() {
		configs[name] = skn.Config{Train: solver}
	}
	for name, c := range configs {
		t.Run(name, func(t *testing.T) {
			if c.Width = 16; c.Form == "" || c.Form == skn.NonParametric || c.Form == skn.RFF {
				c.Centers, c.UpperCenters = 48, 48*min(1, c.Depth/2)
			}
			m, err := skn.Fit(t.Context(), rings, c)
			toy.Learns(t, m, err, ringsTest, 0.05)
		})
	}
}

func TestRegression(t *testing.T) {
	m, err := skn.Fit(t.Context(), toy.Waves(400, 2, 1), skn.Config{Width: 8, Centers: 64})
	toy.Learns(t, m, err, toy.Waves(200, 2, 2), 1.5)
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for phrase, c := range map[string]skn.Config{
		"layer 1: the next layer's kernel, a kernel.Polynomial, is unbounded": {Kernel: polynomial, Depth: 2, Method: layerwise.Greedy},
		"Kernel does not apply to the form mlp":                               {Form: skn.MLP, Kernel: polynomial},
		"Centers does not apply":                                              {Form: skn.Parametric, Centers: 5},
		"HiddenLoss does not apply":                                           {HiddenLoss: nodes.SRS2},
		"Depth is -1":                                                         {Depth: -1},
		"moved no weight":                                                     {Train: train.Config{Solver: func() gorgonia.Solver { return gorgonia.NewAdamW() }}},
	} {
		_, err := skn.Fit(t.Context(), rings, c)
		testkit.Fails(t, err, phrase)
	}
}

func TestDeepPolynomialsSurviveOutliers(t *testing.T) {
	cubic := kernel.Relative{Kernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: 3}}
	for _, factor := range []float32{2, 20, 1e4} {
		data := toy.Rings(400, 3, 1)
		for _, at := range []int{10, 201, 500} {
			data.X.Float32s()[at] *= factor
		}
		m, err := skn.Fit(t.Context(), data, skn.Config{Kernel: cubic, Depth: 4, Width: 8, Centers: 32, UpperCenters: 32, Raw: true})
		toy.Learns(t, m, err, ringsTest, 0.1)
	}
}

func TestAPolynomialNetworkUnskewsItsFeatures(t *testing.T) {
	polynomial := kernel.Relative{Kernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: 2}}
	for _, c := range []struct {
		skn.Config
		unskews bool
	}{{skn.Config{Kernel: polynomial}, true}, {skn.Config{Kernel: polynomial, Raw: true}, false}, {skn.Config{}, false}, {skn.Config{Unskew: true}, true}} {
		c.Train.Epochs = 1
		m, err := skn.Fit(t.Context(), toy.Rings(60, 3, 1), c.Config)
		testkit.Must(t, err)
		if _, unskews := m.Spec().Layers[1].(*nodes.Unskew); unskews != c.unskews {
			t.Errorf("with %+v, the second layer is a %T", c.Config, m.Spec().Layers[1])
		}
	}
}
