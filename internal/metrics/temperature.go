package metrics

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// Softmax turns some rows of logits into probabilities, in place, and returns them.
func Softmax(logits []float64, classes int, temperature float64) []float64 {
	for row := range slices.Chunk(logits, classes) {
		floats.Scale(1/temperature, row)
		logTotal := elementwise.LogSumExp(row)
		for j, logit := range row {
			row[j] = math.Exp(logit - logTotal)
		}
	}
	return logits
}

// A LogitLoss is the loss of one row's logits, which it may overwrite.
type LogitLoss func(logits []float64, label int) float64

// Platt returns the log loss of labels that are smoothed as in Platt's method, by as little as this many rows call for.
// Without that, separable rows would drive a temperature to zero.
func Platt(rows int) LogitLoss { return smoothed(1 / float64(rows+2)) }

func smoothed(doubt float64) LogitLoss {
	return func(logits []float64, label int) float64 {
		return elementwise.LogSumExp(logits) - (1-doubt)*logits[label] - doubt*stat.Mean(logits, nil)
	}
}

// HalfBrier is half the Brier score, which follows the error rate but is less noisy.
func HalfBrier(logits []float64, label int) float64 {
	misses := Softmax(logits, len(logits), 1)
	misses[label]--
	return floats.Dot(misses, misses) / 2
}

// Temperature returns the divisor, from 1/64 to 64, that gives some rows of logits their least mean loss, and that loss.
func Temperature(t task.Task, logits []float64, loss LogitLoss) (temperature, least float64) {
	scaled := make([]float64, t.Outputs)
	bounded := func(x []float64) float64 { return math.Pow(64, math.Tanh(x[0])) }
	meanLoss := func(x []float64) float64 {
		sharpness := 1 / bounded(x)
		scaledLoss := func(row Row) float64 { return loss(floats.ScaleTo(scaled, sharpness, row.Predicted), row.Label) }
		return Mean(t, logits, scaledLoss)
	}
	settings := &optimize.Settings{FuncEvaluations: 40, Converger: &optimize.FunctionConverge{Relative: 1e-6, Iterations: 6}}
	best, _ := optimize.Minimize(optimize.Problem{Func: meanLoss}, []float64{0}, settings, &optimize.NelderMead{SimplexSize: 0.2})
	if best == nil { // the loss is not finite even at the start
		return 1, math.Inf(1)
	}
	return bounded(best.X), best.F
}

// CautiousTemperature is for rows that a network may have been trained on, where it does too well and so seems too timid.
// It softens as far as the rows call for. It sharpens only as far as if a tenth of their labels were in doubt,
// unless even that shows the logits to be on another scale, and enough rows are wrong to tell how far.
func CautiousTemperature(t task.Task, logits []float64) float64 {
	const doubt, otherScale, enoughErrors = 0.1, 0.5, 10
	fitted, _ := Temperature(t, logits, Platt(len(t.Labels)))
	cautious, _ := Temperature(t, logits, smoothed(doubt))
	if errors := ErrorOf(t, logits) * float64(len(t.Labels)); cautious < otherScale && errors >= enoughErrors {
		return fitted
	}
	return max(fitted, min(cautious, 1))
}
