package nodes_test

import (
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

func atAnyPrecision(layer nodes.Layer) builder {
	return func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		own := nodes.Clone(layer)
		for _, t := range nodes.Tensors(own) {
			*t = dense.As(in[0].Dtype(), *t)
		}
		return nodes.Inference(in[0].Graph()).Apply(in[0], own)
	}
}

func TestRampsRiseAndMark(t *testing.T) {
	layer := &nodes.Ramps{
		Source: dense.Of([]float64{1, 1, 0}, 3), Low: dense.Of([]float64{0, 2, 5}, 3),
		High: dense.Of([]float64{2, 6, 5}, 3),
	}
	eachSetup(t, func(t *testing.T, s setup) {
		got := s.value(t, atAnyPrecision(layer), dense.Of([]float64{5, 1, 4, 3, 6, 1e30}, 3, 2))
		testkit.Near(t, "the codes", got, []float64{0.5, 0, 1, 1, 0.25, 0, 1, 1, 0}, 0)
		checkGradients(t, s, seeded(1), atAnyPrecision(layer), random(seeded(2), 3, 9, 2))
	})
	g := gorgonia.NewGraph()
	_, err := nodes.Inference(g).Apply(gorgonia.NodeFromAny(g, dense.Of([]float64{1, 2}, 2, 1)), layer)
	testkit.Fails(t, err, "names feature 1, but x has 1")
}

func TestRampsStartBetweenDistinctQuantiles(t *testing.T) {
	layer := &nodes.Ramps{Steps: 2}
	testkit.Must(t, layer.Start(dense.Of([]float64{9, 0, 7, 1, 0, 7, 2, 1, 7}, 3, 3), seeded(1)))
	testkit.Near(t, "Source", dense.Float64s(layer.Source), []float64{0, 0, 1}, 0)
	testkit.Near(t, "Low", dense.Float64s(layer.Low), []float64{1, 2, 0}, 0)
	testkit.Near(t, "High", dense.Float64s(layer.High), []float64{2, 9, 1}, 0)
}

func TestStandardizeIgnoresAWildValueAndLeavesFlags(t *testing.T) {
	var rows []float64
	for i := range 101 {
		rows = append(rows, float64(2+4*(i%2)), float64(min(1, i%10)))
	}
	rows[200] = 1e6
	layer := &nodes.Standardize{}
	testkit.Must(t, layer.Start(dense.Of(rows, 101, 2), seeded(1)))
	testkit.Near(t, "Mean", dense.Float64s(layer.Mean)[:1], []float64{4}, 1e-12)
	testkit.Near(t, "Gain", dense.Float64s(layer.Gain), []float64{0.5, 1}, 1e-12)
}

func TestALookupSumsTheCellsThatARowLiesIn(t *testing.T) {
	// Two bins of the second feature with a gap between them, a cell that overlaps both, and one of the first feature.
	layer := &nodes.Lookup{
		Source: dense.Of([]float64{1, 1, 1, 0}, 4), Low: dense.Of([]float64{0, 3, 1, 0.5}, 4), High: dense.Of([]float64{2, 5, 4, 1.5}, 4),
		Values: dense.Of([]float64{1, -1, 10, -10, 100, -100, 1000, -1000}, 4, 2),
	}
	eachSetup(t, func(t *testing.T, s setup) {
		got := s.value(t, atAnyPrecision(layer), dense.Of([]float64{0, -1, 0, 0, 1, 2, 0, 3, 2, 5}, 5, 2))
		testkit.Near(t, "the sums", got, []float64{0, 0, 1, -1, 1100, -1100, 110, -110, 0, 0}, 0)
	})
	layer.Values = dense.Of([]float64{1, 2}, 2, 1)
	g := gorgonia.NewGraph()
	_, err := nodes.Inference(g).Apply(gorgonia.NodeFromAny(g, dense.Of([]float64{1, 2}, 1, 2)), layer)
	testkit.Fails(t, err, "Source has 4 elements", "Values has 2 rows")
}
