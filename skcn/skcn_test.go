package skcn_test

import (
	"context"
	"fmt"
	"log"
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
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

var (
	strokes, strokesTest = toy.Strokes(150, 8, 1), toy.Strokes(90, 8, 2)
	brief                = train.Config{Epochs: 8, BatchSize: 15, Rate: 0.02}
)

func ExampleFit() {
	m, err := skcn.Fit(context.Background(), strokes, skcn.Config{Channels: []int{6, 6}, Train: brief})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(context.Background(), strokesTest)
	fmt.Println(wrong < 0.1, err)
	// Output: true <nil>
}

func TestEveryWayLearns(t *testing.T) {
	stairs := brief
	stairs.Schedule = train.Staircase(0.5, 30)
	for name, c := range map[string]skcn.Config{
		"homogeneous pairs":     {},
		"their CNN":             {Form: skcn.CNN, Width: 8},
		"learnt frequencies":    {Form: skcn.RFF},
		"greedy and shifted":    {Channels: []int{6, 6}, Method: layerwise.Greedy, Augment: &nodes.Augment{Shift: 1}},
		"shifted":               {Augment: &nodes.Augment{Shift: 1}},
		"the paper's, shifted":  {Channels: []int{8}, Augment: &nodes.Augment{Shift: 1}},
		"one block, no dropout": {Channels: []int{8}, Dropout: -1},
		"as in the paper":       {Channels: []int{6, 6}, LRN: true, Train: stairs},
		"Gaussian":              {Channels: []int{8, 8}, Kernel: kernel.Relative{Kernel: kernel.Gaussian{Sigma: 1}}},
		"random features":       {Channels: []int{6, 6}, Form: skcn.RFF, Centers: 32},
		"block by block":        {Channels: []int{6, 6, 6}, Method: layerwise.Greedy},
		"fine-tuned CNN":        {Channels: []int{6, 6}, Form: skcn.CNN, Method: layerwise.FineTuned},
	} {
		t.Run(name, func(t *testing.T) {
			c.Train = c.Train.Or(brief)
			m, err := skcn.Fit(t.Context(), strokes, c)
			toy.Learns(t, m, err, strokesTest, 0.1)
		})
	}
}

func TestColourImagesAreDecorrelatedUnlessRaw(t *testing.T) {
	coloured := func(grey *dataset.Set) *dataset.Set {
		x, err := tensor.Repeat(grey.X, 1, 3)
		testkit.Must(t, err)
		return &dataset.Set{X: x.(*tensor.Dense), Labels: grey.Labels}
	}
	for _, c := range []skcn.Config{{}, {Form: skcn.RFF, Centers: 32}, {Raw: true}} {
		c.Channels, c.Train = []int{6, 6}, brief
		m, err := skcn.Fit(t.Context(), coloured(strokes), c)
		toy.Learns(t, m, err, coloured(strokesTest), 0.1)
		if _, decorrelates := m.Spec().Layers[1].(*nodes.Decorrelate); decorrelates == c.Raw {
			t.Errorf("with Raw %v, the second layer is a %T", c.Raw, m.Spec().Layers[1])
		}
	}
}

func TestLargerImages(t *testing.T) {
	shift := &nodes.Augment{Shift: 1}
	for name, c := range map[string]skcn.Config{
		"LeNet-5":           {Form: skcn.LeNet},
		"kLeNet-5":          {Form: skcn.KLeNet, Centers: 20},
		"kLeNet-5, shifted": {Form: skcn.KLeNet, Centers: 20, Augment: shift},
		"four blocks":       {Channels: []int{4, 6, 8, 8}},
		"pair by pair":      {Width: 8, Method: layerwise.Greedy},
		"aligned pairs":     {Width: 8, Method: layerwise.Greedy, Form: skcn.Homogeneous, HiddenLoss: nodes.Alignment},
		"fine-tuned pairs":  {Width: 8, Method: layerwise.FineTuned, Augment: shift},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("takes a second without assembly")
			}
			c.Train = train.Config{Epochs: 10, BatchSize: 20, Rate: 0.005}
			m, err := skcn.Fit(t.Context(), toy.Strokes(400, 16, 1), c)
			toy.Learns(t, m, err, toy.Strokes(90, 16, 2), 0.15)
		})
	}
}

func TestSettingsOfThePapersBlocksKeepThem(t *testing.T) {
	for _, c := range []skcn.Config{{Form: skcn.Parametric}, {Channels: []int{4}}, {LRN: true}, {Kernel: kernel.Linear{}}, {Method: layerwise.Greedy, HiddenLoss: nodes.Alignment}} {
		c.Train.Epochs = 1
		m, err := skcn.Fit(t.Context(), strokes, c)
		testkit.Must(t, err)
		if first, ok := m.Spec().Layers[1].(*nodes.Conv); !ok || first.Window != nodes.Same(5) {
			t.Errorf("%+v begins with a %T", c, m.Spec().Layers[1])
		}
	}
}

func TestAModelTrainedWithMirroringPredictsBothWaysAlike(t *testing.T) {
	mirrored := dense.Clone(strokesTest.X)
	for line := range slices.Chunk(mirrored.Float32s(), 8) {
		slices.Reverse(line)
	}
	trained, err := skcn.Fit(t.Context(), strokes, skcn.Config{Width: 8, Augment: &nodes.Augment{Mirror: true}, Train: brief})
	toy.Learns(t, trained, err, strokesTest, 0.1)
	path := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, trained.Save(path))
	loaded, err := model.Load(path)
	testkit.Must(t, err)
	testkit.Near(t, "the probabilities", toy.Values(t, loaded, &dataset.Set{X: mirrored}), toy.Values(t, trained, strokesTest), 1e-6)
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for phrase, c := range map[string]skcn.Config{
		"too short for 4": {Channels: []int{2, 2, 2, 2}}, "5 blocks": {Channels: []int{2, 2, 2, 2, 2}}, "at least 12 pixels": {Form: skcn.LeNet},
		"use Channels": {Form: skcn.RFF, Centers: 9, Width: 4}, "Channels does not apply": {Form: skcn.Homogeneous, Channels: []int{2}},
		"Shift is 8":         {Augment: &nodes.Augment{Shift: 8}},
		"Raw does not apply": {Raw: true}, "Channels is 0": {Channels: []int{0}}, "Centers does not apply": {Centers: 5}, "shift-invariant": {Form: skcn.RFF, Kernel: kernel.Linear{}},
	} {
		_, err := skcn.Fit(t.Context(), strokes, c)
		testkit.Fails(t, err, phrase)
	}
	_, err := skcn.Fit(t.Context(), toy.Rings(20, 2, 1), skcn.Config{})
	testkit.Fails(t, err, "must be images")
}

func TestAFewImagesCanBeRegressedOn(t *testing.T) {
	data := toy.Strokes(40, 8, 1)
	targets := make([]float64, data.Len())
	for i, label := range data.Labels {
		targets[i] = float64(label)
	}
	data = &dataset.Set{X: data.X, Targets: dense.Of(targets, len(targets))}
	m, err := skcn.Fit(t.Context(), data, skcn.Config{})
	testkit.Must(t, err)
	rmse, err := m.Evaluate(t.Context(), data)
	testkit.Must(t, err)
	testkit.AtMost(t, "the RMSE", rmse, 0.4)
}
