package elementwise

import (
	"math"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/simd"
)

func TestSquashKeepsTheDigitsOfSmallResults(t *testing.T) {
	squashAgrees[float32](t, 2e-5)
	squashAgrees[float64](t, 1e-13)
}

func squashAgrees[T simd.Float](t *testing.T, tolerance float64) {
	x := []T{0, T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1))}
	for v := T(1e-9); v < 80; v *= 1.3 {
		x = append(x, v, -v)
	}
	for _, name := range []string{"sigmoid", "tanh"} {
		got, slopes, want, wantSlopes := make([]T, len(x)), make([]T, len(x)), make([]T, len(x)), make([]T, len(x))
		Squash(got, slopes, x, name == "tanh")
		Map(want, wantSlopes, x, Unaries[name])
		testkit.Near(t, name, got, want, tolerance)
		testkit.Near(t, "the slope of "+name, slopes, wantSlopes, tolerance)
		for i := 4; i < len(x); i++ {
			testkit.Near(t, "the ratio to "+name, []T{got[i] / want[i]}, []T{1}, tolerance)
		}
	}
}
