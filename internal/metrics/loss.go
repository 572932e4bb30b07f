package metrics

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
)

// A Row is a prediction beside the truth.
type Row struct {
	// Predicted holds each class's probability, or each target's predicted value.
	Predicted []float64
	// Label lies beyond Predicted for a class that the model lacks.
	Label  int
	Target []float64 // nil for classes
}

// RowOf puts a prediction beside one of a task's rows.
func RowOf(t task.Task, row int, predicted []float64) Row {
	if t.Classes == nil {
		return Row{Predicted: predicted, Target: t.Target(row)}
	}
	return Row{Predicted: predicted, Label: t.Labels[row]}
}

// ZeroOne is 1 for a row whose likeliest class is wrong. It takes any scores for probabilities.
func ZeroOne(row Row) float64 { return Indicator(floats.MaxIdx(row.Predicted) != row.Label) }

// Indicator is 1 if something holds, and otherwise 0.
func Indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// NegativeLogLikelihood is minus the logarithm of the probability of a row's class.
func NegativeLogLikelihood(row Row) float64 {
	probability := 1e-15 // keeps it finite, as for a class that the model lacks
	if row.Label < len(row.Predicted) {
		probability = max(probability, row.Predicted[row.Label])
	}
	return -math.Log(probability)
}

// SquaredError is the mean over a row's targets.
func SquaredError(row Row) float64 {
	distance := floats.Distance(row.Predicted, row.Target, 2)
	return distance * distance / float64(len(row.Target))
}

// Mean returns the weighted mean loss of a task's predictions, which are a row after another.
func Mean(t task.Task, predicted []float64, loss func(Row) float64) float64 {
	var m mean
	for row, weight := range t.Weights {
		if weight > 0 {
			m.add(loss(RowOf(t, row, predicted[row*t.Outputs:][:t.Outputs])), weight)
		}
	}
	return m.value()
}

// ErrorOf returns the share of rows whose likeliest class is wrong, or the root-mean-square error over all targets.
func ErrorOf(t task.Task, predicted []float64) float64 {
	if t.Classes == nil {
		return math.Sqrt(Mean(t, predicted, SquaredError))
	}
	return Mean(t, predicted, ZeroOne)
}

// Alignment returns ⟨a, b⟩ / (‖a‖ ‖b‖) of two Gram matrices. It is 0 if either is all zeros.
func Alignment(a, b []float64) float64 {
	return floats.Dot(a, b) / cmp.Or(math.Sqrt(floats.Dot(a, a)*floats.Dot(b, b)), 1)
}
