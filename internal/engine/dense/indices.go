package dense

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// Indices returns 0, 1, … n − 1.
func Indices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// GreatestFirst returns the indices of some values. Equal ones stay in their order.
func GreatestFirst(values []float64) []int {
	order := Indices(len(values))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// Pick returns the values at the given indices, or nil of nil.
func Pick[T any](values []T, indices []int) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

// Members returns, for each distinct key in order of appearance, the indices that have it.
func Members[K comparable](keys []K) (members [][]int) {
	places := map[K]int{}
	for i, key := range keys {
		if _, known := places[key]; !known {
			places[key], members = len(members), append(members, nil)
		}
		members[places[key]] = append(members[places[key]], i)
	}
	return members
}

// LeastOfGroup returns, for each value, the least of those in its group.
func LeastOfGroup(values []float64, groups []int) []float64 {
	least := make([]float64, len(values))
	for _, members := range Members(groups) {
		value := slices.Min(Pick(values, members))
		for _, i := range members {
			least[i] = value
		}
	}
	return least
}

// Means returns the mean of each set of a tensor's rows, in its [Precision].
func Means(t *tensor.Dense, sets [][]int) *tensor.Dense {
	means := Zeros(Precision(t), Batch(len(sets), RowShape(t))...)
	for i, set := range sets {
		if rows := As(means.Dtype(), Select(t, set)); means.Dtype() == tensor.Float32 {
			meanOf(Matrix[float32](means).Row(i), Matrix[float32](rows))
		} else {
			meanOf(Matrix[float64](means).Row(i), Matrix[float64](rows))
		}
	}
	return means
}

// meanOf keeps a running mean, which is exact where the rows agree.
func meanOf[T simd.Float](mean []T, rows simd.Matrix[T]) {
	for k := range rows.Rows {
		for j, value := range rows.Row(k) {
			mean[j] += (value - mean[j]) / T(k+1)
		}
	}
}
