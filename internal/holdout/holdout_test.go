package holdout

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
)

func TestASplitHasEachRowOfSomeWeightOnce(t *testing.T) {
	data := toy.Rings(100, 2, 1)
	data.Weights = slices.Repeat([]float64{0, 1, 1, 1}, 25)
	for rows, rule := range map[int]Rule{100: {Holdout: 20}, 110: {Validation: toy.Rings(10, 2, 2)}} {
		s, err := rule.Split(data)
		testkit.Must(t, err)
		want := slices.DeleteFunc(dense.Indices(rows), func(row int) bool { return row < 100 && row%4 == 0 })
		if got := slices.Sorted(slices.Values(slices.Concat(s.Training, s.Validation))); !slices.Equal(got, want) || len(s.Validation) < 10 {
			t.Errorf("%v train and %v validate", s.Training, s.Validation)
		}
	}
}

func TestTheFoldsHoldOutEachRowOnce(t *testing.T) {
	data := toy.Waves(31, 2, 1)
	var held []float64
	for fold := range 3 {
		training, heldOut, err := Fold(data, 3, fold, 7)
		testkit.Must(t, err)
		both := slices.Concat(dense.Float64s(training.X), dense.Float64s(heldOut.X))
		testkit.Near(t, "the rows in and out", slices.Sorted(slices.Values(both)), slices.Sorted(slices.Values(dense.Float64s(data.X))), 0)
		held = append(held, dense.Float64s(heldOut.X)...)
	}
	testkit.Near(t, "the held-out rows", slices.Sorted(slices.Values(held)), slices.Sorted(slices.Values(dense.Float64s(data.X))), 0)
}
