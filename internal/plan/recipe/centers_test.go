package recipe

import (
	"math"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

func TestCentersGatherNearTheBoundary(t *testing.T) {
	const rows, count = 4000, 1000
	data := &dataset.Set{X: dense.From(tensor.Float32, floats.Span(make([]float64, rows), -1, 1), rows, 1), Labels: make([]int, rows)}
	for i := range data.Labels {
		data.Labels[i] = 2 * i / rows
	}
	choice := Choice{Data: data, Count: count, Options: layerwise.Options{Holdout: -1, Exact: true}}
	centers, err := choice.Centers(t.Context())
	testkit.Must(t, err)
	if near := floats.Count(func(x float64) bool { return math.Abs(x) < 0.05 }, dense.Float64s(centers)); near < 120 {
		t.Errorf("%d centres lie at the boundary, where a plain sample has 50", near)
	}

	levels := make([]byte, rows)
	for i := range levels {
		levels[i] = byte(256 * i / rows)
	}
	choice.Data = &dataset.Set{X: dense.Over(tensor.Uint8, levels, rows, 1, 1, 1), Labels: data.Labels}
	centers, err = choice.Centers(t.Context())
	testkit.Must(t, err)
	if near := floats.Count(func(x float64) bool { return math.Abs(x-0.5) < 0.025 }, dense.Float64s(centers)); near < 120 {
		t.Errorf("of images of bytes, %d centres lie at the boundary", near)
	}

	choice.Data, choice.Options.Exact = data, false
	centers, err = choice.Centers(t.Context())
	testkit.Must(t, err)
	// The 200 rows there make at most 66 means of three.
	if near := floats.Count(func(x float64) bool { return math.Abs(x) < 0.05 }, dense.Float64s(centers)); near < 58 || near > 68 {
		t.Errorf("%d means lie at the boundary", near)
	}

	choice.Count = rows / 2
	if centers, err := choice.Centers(t.Context()); centers != nil || err != nil {
		t.Errorf("with half the rows as centres there is little to choose, but got %v", err)
	}
}
