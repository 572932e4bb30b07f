package testkit

import (
	"math"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

// Gradient checks a gradient at x against central differences of f, to within a tolerance of its largest element.
func Gradient(t T, what string, got []float64, f func(x []float64) float64, x []float64, step, tolerance float64) {
	t.Helper()
	want := fd.Gradient(nil, f, x, &fd.Settings{Formula: fd.Central, Step: step})
	largest := floats.Norm(want, math.Inf(1))
	if apart := floats.Distance(got, want, math.Inf(1)); !(largest > 0 && apart <= tolerance*largest) {
		t.Fatalf("the gradient of %s is\n%.4g, but finite differences give\n%.4g", what, got, want)
	}
}
