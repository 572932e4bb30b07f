package metrics

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/task"
)

func TestTheTemperatureUndoesAScale(t *testing.T) {
	// Three rows in four are of the first class, so the best logits lie log 3 apart.
	const rows = 4000
	labels := task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: slices.Repeat([]int{0, 0, 0, 1}, rows/4), Weights: slices.Repeat([]float64{1}, rows)}
	for _, scale := range []float64{1.0 / 30, 0.5, 1, 3, 30} {
		for _, loss := range []LogitLoss{Platt(rows), HalfBrier} {
			temperature, _ := Temperature(labels, slices.Repeat([]float64{scale * math.Log(3), 0}, rows), loss)
			testkit.Near(t, fmt.Sprint("the temperature over ", scale), []float64{temperature / scale}, []float64{1}, 0.02)
		}
	}
}

func TestSeparableRowsKeepAFiniteTemperature(t *testing.T) {
	labels := task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: make([]int, 8), Weights: slices.Repeat([]float64{1}, 8)}
	temperature, _ := Temperature(labels, slices.Repeat([]float64{1, 0}, 8), Platt(8))
	testkit.Near(t, "the probabilities", Softmax([]float64{1, 0}, 2, temperature), []float64{0.95, 0.05}, 0.002)
}
