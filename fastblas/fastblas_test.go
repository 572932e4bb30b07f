package fastblas_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/fastblas"
	"github.com/mercer/mercer/internal/dev/testkit"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/blas/testblas"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

func Example() {
	gorgonia.Use(fastblas.Implementation{})

	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{1, 2, 3, 4})))
	square := gorgonia.Must(gorgonia.Mul(x, x))
	err := gorgonia.NewTapeMachine(g).RunAll()
	fmt.Println(square.Value().Data(), err)
	// Output: [7 10 15 22] <nil>
}

func TestDgemmPassesGonumsTests(t *testing.T) { testblas.TestDgemm(t, fastblas.Implementation{}) }

// gonum has no suite for Sgemm, so its own Sgemm is the reference.
func TestSgemmMatchesGonums(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		rng, size := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.IntRange(0, 70)
		m, n, k := size.Draw(t, "m"), size.Draw(t, "n"), size.Draw(t, "k")
		matrix := func(transpose blas.Transpose, rows, cols int) (data []float32, stride int) {
			if transpose != blas.NoTrans {
				rows, cols = cols, rows
			}
			stride = max(1, cols+rng.IntN(3))
			for range rows * stride {
				data = append(data, rng.Float32())
			}
			return data, stride
		}
		transposes, scalars := rapid.SampledFrom([]blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}), rapid.SampledFrom([]float32{1, 0, -2.5})
		tA, tB, alpha, beta := transposes.Draw(t, "tA"), transposes.Draw(t, "tB"), scalars.Draw(t, "alpha"), scalars.Draw(t, "beta")
		a, lda := matrix(tA, m, k)
		b, ldb := matrix(tB, k, n)
		got, ldc := matrix(blas.NoTrans, m, n)
		want := slices.Clone(got)
		fastblas.Implementation{}.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, got, ldc)
		gonum.Implementation{}.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, want, ldc)
		testkit.Near(t, "C", got, want, 1e-5)
	})
}

// BenchmarkStockMul times gorgonia.Mul of (512, 784) by (784, 1024) under each BLAS.
func BenchmarkStockMul(b *testing.B) {
	for name, implementation := range map[string]gorgonia.BLAS{"gonum": gonum.Implementation{}, "fastblas": fastblas.Implementation{}} {
		b.Run(name, func(b *testing.B) {
			gorgonia.Use(implementation)
			g := gorgonia.NewGraph()
			matrix := func(rows, cols int) *gorgonia.Node {
				return gorgonia.NewMatrix(g, tensor.Float32, gorgonia.WithShape(rows, cols), gorgonia.WithInit(gorgonia.Ones()))
			}
			gorgonia.Must(gorgonia.Mul(matrix(512, 784), matrix(784, 1024)))
			machine := gorgonia.NewTapeMachine(g)
			for b.Loop() {
				machine.Reset()
				testkit.Must(b, machine.RunAll())
			}
		})
	}
}
