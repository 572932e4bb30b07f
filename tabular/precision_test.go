package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
)

// These tables lose float32's digits in different ways. Each must end in a model, and a good one.

func TestClustersFarApartKeepTheirFineStructure(t *testing.T) {
	data, test := tables(t, "latitude,longitude,price", func(i int, rng *rand.Rand) string {
		north, east, city := 0.03*rng.NormFloat64(), 0.03*rng.NormFloat64(), float64(i%4)
		price := 100*math.Exp(-math.Hypot(north, east)/0.03) + rng.NormFloat64()
		return fmt.Sprintf("%.5f,%.5f,%.1f", -40+9*city+north, 115+4*city*city+east, price)
	})
	toy.Learns(t, fit(t, data, options{}), nil, test, 6) // the prices have a deviation of 21
}

func TestATableAppendedToItselfFits(t *testing.T) {
	data := toy.Waves(700, 2, 1)
	twice := data.Select(slices.Repeat(dense.Indices(data.Len()), 2))
	for _, o := range []options{{}, {Memory: tight}} {
		toy.Learns(t, fit(t, twice, o), nil, toy.Waves(200, 2, 2), 1)
	}
}

func TestARowOfAlmostNoWeightCountsForNothing(t *testing.T) {
	for _, weight := range []float64{1e-12, 1e-40, 1e-300} {
		data := toy.Waves(200, 2, 1)
		data.Weights = slices.Repeat([]float64{1}, 200)
		data.Weights[3], dense.Floats[float64](data.Targets)[6] = weight, 1e6-500
		toy.Learns(t, fit(t, data, options{}), nil, toy.Waves(200, 2, 2), 1)
	}
}
