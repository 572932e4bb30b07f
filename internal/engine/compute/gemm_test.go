package compute

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func TestGemmMatchesGonum(t *testing.T) {
	sizes := rapid.SampledFrom([]int{1, 2, 5, 6, 7, 8, 16, 17, 33, 97, 200, 257, 330})
	var gemm Gemm[float64]
	testkit.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		m, n, k := sizes.Draw(t, "m"), sizes.Draw(t, "n"), rapid.SampledFrom([]int{1, 3, 4, 31, 130, 801}).Draw(t, "k")
		factor := func(rows, cols int) (simd.Factor[float64], mat.Matrix) {
			if rapid.Bool().Draw(t, "transposed") {
				f := matrices.Random(rng, cols, rows)
				return f.T(), matrices.AsGonum(f).T()
			}
			f := matrices.Random(rng, rows, cols)
			return f.N(), matrices.AsGonum(f)
		}
		a, plainA := factor(m, k)
		b, plainB := factor(k, n)
		scalars := rapid.SampledFrom([]float64{1, 0, -0.5})
		alpha, beta, c := scalars.Draw(t, "alpha"), scalars.Draw(t, "beta"), matrices.Random(rng, m, n)
		want := matrices.Product(plainA, plainB).RawMatrix().Data
		for i := range want {
			want[i] = alpha*want[i] + beta*c.Data[i]
		}
		gemm.Multiply(c, alpha, a, b, beta)
		testkit.Near(t, "product", c.Data, want, 1e-11)
	})
}
