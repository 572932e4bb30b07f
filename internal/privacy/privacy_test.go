package privacy

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

func TestOnlyDistinctRowsAndCommonOnesShareACentre(t *testing.T) {
	values := slices.Concat([]float32{1, 2, 1, 3}, slices.Repeat([]float32{7}, 10))
	x, rows := dense.Of(values, len(values), 1), dense.Indices(len(values))
	testkit.Equal(t, Distinct(x, rows, nil), slices.Delete(slices.Clone(rows), 2, 3))
	testkit.Equal(t, Distinct(x, rows, slices.Concat([]int{0, 1, 2, 1}, slices.Repeat([]int{4}, 10))), []int{0, 1, 4})
}

func TestARangeIsRoundedOutwards(t *testing.T) {
	for _, c := range [][4]float64{
		{23_417, 1_284_553, 20_000, 1_300_000}, {-3.71, 0.042, -4, 0.05}, {0, 0.3, 0, 0.3}, {5.5, 5.5, 5.5, 5.5}, {1987, 2019, 1980, 2020},
	} {
		low, high := RoundOutwards(c[0], c[1])
		testkit.Equal(t, []float64{low, high}, c[2:])
	}
}

func TestTheEndsOfASampleAreMeans(t *testing.T) {
	testkit.Equal(t, BlurEnds([]float64{1, 2, 3, 4, 5, 6, 100}), []float64{2, 2, 2, 4, 37, 37, 37})
}
