package compute

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/simd"
)

func TestMixtureKeepsTheDistancesWithinClustersFarApart(t *testing.T) {
	const n = 200
	points := simd.CopyAs[float32](matrices.Random(rand.New(rand.NewPCG(1, 0)), n, 3))
	for i := range n {
		points.Row(i)[0] += float32(5000 * (i%7 - 3))
	}
	gram, wide := simd.Zeros[float32](n, n), simd.CopyAs[float64](points)
	new(Mixture[float32]).Forward(gram.Data, points, []float32{-1, 0.5})
	want := Gram(MixtureKernel([]float64{-1, 0.5}), wide, wide)
	testkit.Near(t, "the Gram matrix", simd.CopyAs[float64](gram).Data, want.Data, 5e-3)
}
