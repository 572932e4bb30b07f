package metrics

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// RMSE is the root-mean-square error, over all rows and targets.
var RMSE = register(Metric{Key: "rmse", Name: "RMSE", Regression: true, New: func() Tally { return &rootMean{mean{loss: SquaredError}} }})

type rootMean struct{ mean }

func (r *rootMean) Value() float64 { return math.Sqrt(r.mean.Value()) }

// SquaredError is the mean over a row's targets.
func SquaredError(row Row) float64 {
	distance := floats.Distance(row.Predicted, row.Target, 2)
	return distance * distance / float64(len(row.Target))
}

// EachTarget is the tally of each target's own RMSE.
type EachTarget struct{ targets []mean }

// Add takes a row, as a [Tally] does.
func (e *EachTarget) Add(row Row) {
	for j := range row.Target {
		if j == len(e.targets) {
			e.targets = append(e.targets, mean{loss: SquaredError})
		}
		e.targets[j].Add(Row{Predicted: row.Predicted[j : j+1], Target: row.Target[j : j+1], Weight: row.Weight})
	}
}

// Of returns one target's RMSE.
func (e *EachTarget) Of(target int) float64 { return math.Sqrt(e.targets[target].Value()) }

// RMSE returns them all. It is nil unless there are several targets.
func (e *EachTarget) RMSE() (values []float64) {
	for j := 0; len(e.targets) > 1 && j < len(e.targets); j++ {
		values = append(values, e.Of(j))
	}
	return values
}
