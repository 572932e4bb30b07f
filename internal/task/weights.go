package task

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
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

// Weighted multiplies each row's weight by its class's. Nil counts the classes alike.
func (t Task) Weighted(classWeights []float64) Task {
	if classWeights != nil {
		t.Weights = slices.Clone(t.Weights)
		for row, label := range t.Labels {
			t.Weights[row] *= classWeights[label]
		}
	}
	return t
}

// CheckClassWeights refuses anything but nil, or a positive weight for each class.
func (t Task) CheckClassWeights(weights []float64) error {
	switch {
	case weights != nil && len(weights) != len(t.Classes):
		return setting.Errorf("{ClassWeights} has %d values for %d classes", len(weights), len(t.Classes))
	case slices.ContainsFunc(weights, func(w float64) bool { return !(w > 0) || math.IsInf(w, 0) }):
		return setting.Invalid("ClassWeights", weights, "all be positive and finite")
	}
	return nil
}

// ClassTotals returns the weight of each class's rows.
func (t Task) ClassTotals() []float64 {
	totals := make([]float64, len(t.Classes))
	for row, label := range t.Labels {
		totals[label] += t.Weights[row]
	}
	return totals
}

// Balanced returns the class weights under which every class counts alike.
func (t Task) Balanced() []float64 {
	t = t.Normalized()
	weights := t.ClassTotals()
	all := floats.Sum(weights)
	for class, total := range weights {
		weights[class] = all / (float64(len(weights)) * cmp.Or(total, 1))
	}
	return weights
}

// Counted returns those of so many rows that do not have the weight 0. Nil weights count them all.
func Counted(rows int, weights []float64) []int {
	return slices.DeleteFunc(dense.Indices(rows), func(row int) bool { return weights != nil && weights[row] == 0 })
}
