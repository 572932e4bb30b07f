package metrics

import "math"

// LogLoss is the mean of [NegativeLogLikelihood].
var LogLoss = register(Metric{Key: "log_loss", Name: "log loss", New: func() Tally { return &mean{loss: NegativeLogLikelihood} }})

// NegativeLogLikelihood is minus the logarithm of the probability of a row's class.
func NegativeLogLikelihood(row Row) float64 {
	probability := 1e-15 // keeps it finite, as for a class that the model lacks
	if row.Label < len(row.Predicted) {
		probability = max(probability, row.Predicted[row.Label])
	}
	return -math.Log(probability)
}
