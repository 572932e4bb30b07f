package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise"
)

func TestATargetThatWasNeverNegativeStaysSo(t *testing.T) {
	data, test := tables(t, "a,y", func(_ int, rng *rand.Rand) string {
		a := rng.NormFloat64()
		return fmt.Sprintf("%.4f,%.4f", a, max(0, a+rng.NormFloat64()))
	})
	for _, p := range intervals(t, reloaded(t, fit(t, data, options{})), test) {
		if p.Low[0] < 0 || p.Values[0] < p.Low[0] {
			t.Fatalf("a prediction is %v", p)
		}
	}
}

func TestOrdersOfMagnitudeGetTheirOwnScale(t *testing.T) {
	for _, spread := range []float64{1, 3} { // the first is left to the pilots
		data, test := tables(t, "a,y,z", func(_ int, rng *rand.Rand) string {
			a := rng.NormFloat64()
			return fmt.Sprintf("%.4f,%.4f,%.6g", a, rng.NormFloat64(), math.Exp(spread*a+rng.NormFloat64()/5))
		})
		near := 0
		for i, p := range intervals(t, reloaded(t, fit(t, data, options{})), test) {
			if math.Abs(math.Log(p.Values[0]/dense.At(test.Targets, i, 0))) < 0.5 && p.High[0]-p.Values[0] > p.Values[0]-p.Low[0] {
				near++
			}
		}
		if near < 280 {
			t.Errorf("at a spread of %v, only %d of 300 predictions are near and lopsided", spread, near)
		}
	}
}

func TestSlippedDecimalPointsAreLeftOutAndALongTailIsNot(t *testing.T) {
	for _, slips := range []bool{true, false} {
		data, test := tables(t, "a,b,y", func(i int, rng *rand.Rand) string {
			a, b := rng.Float64(), rng.Float64()
			y := 10 + 20*a + rng.NormFloat64()/2
			if !slips {
				y += math.Exp(1.5 * rng.NormFloat64())
			} else if i < 300 && i%50 == 7 {
				y *= []float64{10, 0.1, 100}[i/50%3]
			}
			return fmt.Sprintf("%.4f,%.4f,%.4f", a, b, y)
		})
		var warnings string
		m := fit(t, data, options{Progress: func(p layerwise.Progress) { warnings += p.Warning }})
		if strings.Contains(warnings, "slipped") != slips || slips && !strings.Contains(warnings, "row 8, 58, 108, 158, 208, 258") {
			t.Errorf("with slips %v, it warned %q", slips, warnings)
		}
		if slips {
			toy.Learns(t, m, nil, test, 0.6)
		}
	}
}
