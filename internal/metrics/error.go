package metrics

import "gonum.org/v1/gonum/floats"

// Error is the share of rows that are misclassified.
var Error = register(Metric{Key: "error", Name: "error", New: func() Tally { return &mean{loss: ZeroOne} }})

// ZeroOne is 1 for a row that is misclassified. It takes any scores for probabilities.
func ZeroOne(row Row) float64 {
	if floats.MaxIdx(row.Predicted) == row.Label {
		return 0
	}
	return 1
}
