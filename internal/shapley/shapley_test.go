package shapley

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

func TestSamplingIsExactWhereOnlyPairsInteract(t *testing.T) {
	// Against zeros, the square of a sum gives each term its product with the sum.
	const n = 40
	terms := floats.Span(make([]float64, n), 1, n)
	g := Game{Row: dense.Of(terms, 1, n), Background: dense.Zeros(tensor.Float64, 1, n), Whole: 820 * 820, Bases: []float64{0}, Done: func() {}}
	for j := range n {
		g.Parts = append(g.Parts, Part{{j, j + 1}})
	}
	g.Predict = func(x *tensor.Dense) (squares []float64, _ error) {
		for row := range slices.Chunk(x.Float64s(), n) {
			squares = append(squares, floats.Sum(row)*floats.Sum(row))
		}
		return squares, nil
	}
	values, err := g.Values()
	testkit.Must(t, err)
	testkit.Near(t, "the values", values, floats.ScaleTo(make([]float64, n), 820, terms), 1e-12)
}

func TestABackgroundKeepsAFlagsWeightedShareAndNoRowsOwnNumber(t *testing.T) {
	const rows = 400
	data := &dataset.Set{X: dense.Zeros(tensor.Float64, rows, 2)}
	for i := range rows {
		flag := float64(i % 2)
		data.X.Float64s()[2*i], data.X.Float64s()[2*i+1], data.Weights = flag, float64(i*i), append(data.Weights, 1+2*flag)
	}
	background := Background(data)
	testkit.Equal(t, slices.Sorted(slices.Values(dense.Column(background, 0))), append(make([]float64, 8), slices.Repeat([]float64{1}, 24)...))
	for _, value := range dense.Column(background, 1) {
		if slices.Contains(dense.Column(data.X, 1), value) {
			t.Errorf("%v is one row's", value)
		}
	}
	if Background(data.Select([]int{0, 1, 1, 1})) != nil {
		t.Error("two distinct rows made a background")
	}
}
