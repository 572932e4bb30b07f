package stats

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/simd"
)

func TestKMeans(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	centers := KMeans(simd.Dense([]float64{0, 2, 100, 102, 104, 1e4, 1e4}, 7, 1), 3, rng)
	testkit.Near(t, "centres", slices.Sorted(slices.Values(centers)), []float64{1, 102, 1e4}, 1e-12)
	if many := KMeans(simd.Dense([]float64{0, 1, 1}, 3, 1), 5, rng); len(many) != 5 || simd.FirstNonFinite(many) >= 0 {
		t.Errorf("five centres for two distinct rows: %v", many)
	}
}
