package task

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/floats"
)

// Normalized scales the weights so that those above 0 have a mean of 1.
func (t Task) Normalized() Task {
	largest, weights := slices.Max(t.Weights), make([]float64, t.Len())
	for row, weight := range t.Weights {
		weights[row] = weight / largest // so that their sum cannot overflow
	}
	counted := floats.Count(func(w float64) bool { return w > 0 }, weights)
	floats.Scale(float64(counted)/floats.Sum(weights), weights)
	t.Weights = weights
	return t
}

// ClassTotals returns the weight of each class's rows.
func (t Task) ClassTotals() []float64 {
	totals := make([]float64, len(t.Classes))
	for row, label := range t.Labels {
		totals[label] += t.Weights[row]
	}
	return totals
}

// Counted returns those of so many rows that do not have the weight 0. Nil weights count them all.
func Counted(rows int, weights []float64) []int {
	return slices.DeleteFunc(dense.Indices(rows), func(row int) bool { return weights != nil && weights[row] == 0 })
}
