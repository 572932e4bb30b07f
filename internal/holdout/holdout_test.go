package holdout_test

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
)

func TestASplitHasEachRowOfSomeWeightOnce(t *testing.T) {
	data := toy.Rings(100, 2, 1)
	data.Weights = slices.Repeat([]float64{0, 1, 1, 1}, 25)
	for rows, rule := range map[int]holdout.Rule{100: {Holdout: 20}, 110: {Validation: toy.Rings(10, 2, 2)}} {
		s, err := rule.Split(data)
		testkit.Must(t, err)
		want := slices.DeleteFunc(dense.Indices(rows), func(row int) bool { return row < 100 && row%4 == 0 })
		if got := slices.Sorted(slices.Values(slices.Concat(s.Training, s.Validation))); !slices.Equal(got, want) || len(s.Validation) < 10 {
			t.Errorf("%v train and %v validate", s.Training, s.Validation)
		}
	}
}

func TestTheFoldsHoldOutEachRowOnce(t *testing.T) {
	var held []int
	for fold := range 3 {
		training, heldOut, err := holdout.Fold(toy.Waves(31, 2, 1), 3, fold, 7)
		testkit.Must(t, err)
		testkit.Equal(t, slices.Sorted(slices.Values(slices.Concat(training, heldOut))), dense.Indices(31))
		held = append(held, heldOut...)
	}
	testkit.Equal(t, slices.Sorted(slices.Values(held)), dense.Indices(31))
}

func TestTheFoldsOfASeriesAreForecasts(t *testing.T) {
	data := toy.Waves(60, 2, 1)
	for row := range 60 {
		data.Times = append(data.Times, float64(row/2))
	}
	for fold, end := range []int{60, 50, 40} {
		training, heldOut, err := holdout.Fold(data, 3, fold, 7)
		testkit.Must(t, err)
		testkit.Equal(t, training, dense.Indices(end-10))
		testkit.Equal(t, heldOut, dense.Indices(end)[end-10:])
	}
}
