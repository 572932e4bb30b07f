package dense

import (
	"cmp"
	"slices"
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
