package model_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

func ExampleModel_Importances() {
	m, err := model.Load("../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	rows, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	importances, err := m.Importances(context.Background(), rows)
	fmt.Println(importances[0].Column, err)
	// Output: colour <nil>
}

func importances(t *testing.T, m *model.Model, data *dataset.Set) (columns []string, values []float64) {
	t.Helper()
	all, err := m.Importances(t.Context(), data)
	testkit.Must(t, err)
	for _, i := range all {
		columns, values = append(columns, i.Column), append(values, i.Importance)
	}
	return columns, values
}

func TestImportanceIsTheRiseInRMSE(t *testing.T) {
	// Two draws of a feature differ by 2/3 in the mean square, and the noise's mean square is 0.505.
	data := noisy(3000, 1)
	_, got := importances(t, line(t, nil, 3, 0), data)
	testkit.Near(t, "the importances", got, []float64{math.Sqrt(0.505+9*2.0/3) - math.Sqrt(0.505), 0}, 0.04)

	columns, got := importances(t, line(t, nil, 1, 3), &dataset.Set{X: data.X})
	testkit.Near(t, "without targets, the importances", got, []float64{3 * math.Sqrt(2.0/3), math.Sqrt(2.0 / 3)}, 0.04)
	if !slices.Equal(columns, []string{"column 2", "column 1"}) {
		t.Errorf("the order is %q", columns)
	}
}

func TestImportanceMatchesClassesByName(t *testing.T) {
	layer := &nodes.Dense{Width: 2, Weights: dense.Of([]float32{0, 0, 0, 2}, 2, 2), Bias: dense.Of([]float32{0, 0}, 2)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{2}, Classes: []string{"no", "yes"}})
	testkit.Must(t, err)
	data := &dataset.Set{X: dense.Of([]float32{5, 1, 7, -1}, 2, 2), Labels: []int{0, 1}, Classes: []string{"yes", "no"}}
	// Half of the shuffles swap the rows, which costs each 2 nats.
	_, got := importances(t, m, data)
	testkit.Near(t, "the importances", got, []float64{1, 0}, 0.07)
}

func TestACategoryIsOneColumn(t *testing.T) {
	data := readHouses(t)
	m := line(t, data.Schema, 2, 0, 0, 1000)
	columns, _ := importances(t, m, &dataset.Set{X: data.X})
	if !slices.Equal(columns, []string{"town", "area", "sold"}) {
		t.Errorf("the columns are %q", columns)
	}
	towns, err := m.Effects(t.Context(), data, "town")
	if err != nil || len(towns) != 2 || towns[0].Category != "York" || towns[1].Category != "Bath" {
		t.Fatalf("got %v, %v", towns, err)
	}
	testkit.Near(t, "the effects", append(towns[0].Values, towns[1].Values...), []float64{3580.0 / 3, 580.0 / 3}, 1e-6)
	times, err := m.Effects(t.Context(), data, "sold")
	if err != nil || len(times) != 3 || math.Abs(times[0].Number-1704103200) > 0.01 {
		t.Errorf("got %v, %v", times, err)
	}
}

func TestEffectsFollowTheModelAndLeaveTheData(t *testing.T) {
	data := noisy(1000, 1)
	data.X = dense.As(tensor.Float32, data.X)
	before := dense.Float64s(data.X)
	effects, err := line(t, nil, 3, 0).Effects(t.Context(), data, "column 1")
	if err != nil || len(effects) != 20 {
		t.Fatalf("got %v, %v", effects, err)
	}
	for _, effect := range effects {
		testkit.Near(t, "the effect", effect.Values, []float64{3 * effect.Number}, 1e-6)
	}
	testkit.Near(t, "the span", []float64{effects[0].Number, effects[19].Number}, []float64{-0.95, 0.95}, 0.03)
	testkit.Near(t, "the data", dense.Float64s(data.X), before, 0)
}

func TestSimilarUsesTheLearntKernel(t *testing.T) {
	// The model has learnt to ignore the second feature.
	x, among := dense.Of([]float32{1, 0}, 1, 2), dense.Zeros(tensor.Float32, 300, 2)
	copy(dense.Floats[float32](among)[2*200:], []float32{1, 50, 1.5, 0})
	scale := &nodes.Scale{Gain: dense.Of([]float32{1, 0}, 2)}
	similar := func(k kernel.Kernel, among *tensor.Dense) (indices []int, values []float64) {
		units := &nodes.Units{Kernel: k, Width: 2, Centers: dense.Of([]float32{3, 0, 2, 0}, 2, 2)}
		layers := []nodes.Layer{nodes.Parallel{&nodes.Tanh{}, nodes.Sequence{scale, units}}, &nodes.ReLU{}}
		m, err := model.New(model.Spec{Layers: layers, Shape: []int{2}})
		testkit.Must(t, err)
		matches, err := m.Similar(t.Context(), x, among, 3)
		testkit.Must(t, err)
		for _, match := range matches {
			indices, values = append(indices, match.Index), append(values, match.Similarity)
		}
		return indices, values
	}
	laplacian := kernel.Scaled{Kernel: kernel.Laplacian{Sigma: 1}, Factor: 5}
	for _, c := range []struct {
		kernel  kernel.Kernel
		among   *tensor.Dense
		indices []int
		values  []float64
	}{
		{laplacian, among, []int{200, 201, 0}, []float64{1, math.Exp(-0.5), math.Exp(-1)}},
		{laplacian, nil, []int{1, 0}, []float64{math.Exp(-1), math.Exp(-2)}},
		{kernel.Linear{}, among, []int{200, 201, 0}, []float64{1, 1, 0}},
	} {
		indices, values := similar(c.kernel, c.among)
		if testkit.Near(t, "the similarities", values, c.values, 1e-5); !slices.Equal(indices, c.indices) {
			t.Errorf("found %v, want %v", indices, c.indices)
		}
	}
}

func TestSimilarAveragesMachinesSideBySide(t *testing.T) {
	x := dense.Of([]float32{0}, 1, 1)
	machine := func(sigma float64) nodes.Layer {
		return &nodes.Units{Kernel: kernel.Laplacian{Sigma: sigma}, Width: 1, Centers: x}
	}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{nodes.Parallel{machine(1), machine(2)}}, Shape: []int{1}})
	testkit.Must(t, err)
	matches, err := m.Similar(t.Context(), x, dense.Of([]float32{2}, 1, 1), 1)
	testkit.Must(t, err)
	testkit.Near(t, "the mean", []float64{matches[0].Similarity}, []float64{(math.Exp(-2) + math.Exp(-1)) / 2}, 1e-6)
}

func TestWhatCannotBeExplainedSaysWhy(t *testing.T) {
	m, data, ctx := line(t, nil, 3, 0), noisy(5, 1), t.Context()
	for want, data := range map[string]*dataset.Set{
		"no rows": nil, "fewer than 2": noisy(1, 1), "has classes": {X: data.X, Labels: make([]int, 5)},
		"one for each": {X: data.X, Targets: noisy(4, 1).Targets},
	} {
		_, err := m.Importances(ctx, data)
		testkit.Fails(t, err, want)
	}
	_, err := started(t, tensor.Float32).Importances(ctx, images)
	testkit.Fails(t, err, "images")
	_, err = m.Effects(ctx, data, "area")
	testkit.Fails(t, err, `no column "area"`)
	_, err = m.Similar(ctx, data.X, nil, 1)
	testkit.Fails(t, err, "takes 1 row")
	_, err = m.Similar(ctx, noisy(1, 1).X, data.X, 1)
	testkit.Fails(t, err, "no layer that compares")
}
