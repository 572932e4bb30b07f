package calibrate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/task"
)

func someTask(rng *rand.Rand, rows, classes int) task.Task {
	t := task.Task{Outputs: classes, Classes: make([]string, classes)}
	for range rows {
		t.Labels, t.Weights = append(t.Labels, rng.IntN(classes)), append(t.Weights, 0.5+rng.Float64())
	}
	return t
}

func checkCost(t *testing.T, what string, cost func(x, gradient []float64) float64, x []float64, step, tolerance float64) {
	t.Helper()
	gradient := make([]float64, len(x))
	cost(x, gradient)
	testkit.Gradient(t, what, gradient, func(x []float64) float64 { return cost(x, make([]float64, len(x))) }, x, step, tolerance)
}

func TestTheCalibrationsGradient(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, classes := range []int{2, 3, mostCoupled + 1} {
		const rows = 20
		c := newCalibration(someTask(rng, rows, classes), matrices.Random(rng, rows, classes).Data)
		x := matrices.Random(rng, 1, c.size())
		x.Scale(0.3)
		checkCost(t, "the calibration", func(x, gradient []float64) float64 { return c.cost(c.curve(x), c.curve(gradient)) }, x.Data, 1e-5, 1e-6)
	}
}

func TestTheStacksGradient(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	rows, models := someTask(rng, 30, 3), [][]float64{matrices.Random(rng, 30, 3).Data, matrices.Random(rng, 30, 3).Data}
	checkCost(t, "the stack", func(x, gradient []float64) float64 { return stackCost(rows, models, x, gradient) }, matrices.Random(rng, 1, 5).Data, 1e-5, 1e-6)
}

func TestMinimizeFindsAQuadraticsLowestPoint(t *testing.T) {
	x := make([]float64, 20)
	minimize(x, func(x, gradient []float64) (cost float64) {
		for i, value := range x {
			curvature := math.Pow(1.3, float64(i))
			cost, gradient[i] = cost+curvature*(value-1)*(value-1)/2, gradient[i]+curvature*(value-1)
		}
		return cost
	}, 1e-10)
	testkit.Near(t, "the point", x, slices.Repeat([]float64{1}, len(x)), 1e-3)
}

func TestALineSearchThatNeverEndsIsCutShort(t *testing.T) {
	// The slope promises a gain that the value never shows, as where rounding hides it.
	calls, x := 0, []float64{1}
	minimize(x, func(x, gradient []float64) float64 {
		if calls++; calls > 10_000 {
			return math.Inf(-1)
		}
		gradient[0] = 1
		if x[0] != 1 {
			return math.NaN()
		}
		return 0
	}, 1e-6)
	testkit.AtMost(t, "the evaluations", float64(calls), 1000)
	testkit.AtMost(t, "the move", math.Abs(x[0]-1), 0)
}
