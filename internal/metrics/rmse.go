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
