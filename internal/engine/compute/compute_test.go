package compute

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func randomMatrix(rng *rand.Rand, rows, cols int) simd.Matrix[float64] {
	m := simd.Dense(make([]float64, rows*cols), rows, cols)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

func asGonum(m simd.Matrix[float64]) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func TestGemmMatchesGonum(t *testing.T) {
	sizes := rapid.SampledFrom([]int{1, 2, 5, 6, 7, 8, 16, 17, 33, 97, 200, 257, 330})
	var gemm Gemm[float64]
	testkit.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		m, n, k := sizes.Draw(t, "m"), sizes.Draw(t, "n"), rapid.SampledFrom([]int{1, 3, 4, 31, 130, 801}).Draw(t, "k")
		factor := func(rows, cols int) (simd.Factor[float64], mat.Matrix) {
			if rapid.Bool().Draw(t, "transposed") {
				f := randomMatrix(rng, cols, rows)
				return f.T(), asGonum(f).T()
			}
			f := randomMatrix(rng, rows, cols)
			return f.N(), asGonum(f)
		}
		a, plainA := factor(m, k)
		b, plainB := factor(k, n)
		scalars := rapid.SampledFrom([]float64{1, 0, -0.5})
		alpha, beta, c := scalars.Draw(t, "alpha"), scalars.Draw(t, "beta"), randomMatrix(rng, m, n)
		want := product(plainA, plainB).RawMatrix().Data
		for i := range want {
			want[i] = alpha*want[i] + beta*c.Data[i]
		}
		gemm.Multiply(c, alpha, a, b, beta)
		testkit.Near(t, "product", c.Data, want, 1e-11)
	})
}

func TestPoolingWithVectorsMatchesThePlainLoop(t *testing.T) {
	sides := rapid.SampledFrom([]int{2, 3, 7, 16, 29, 70})
	testkit.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		shape := Images{rapid.IntRange(1, 7).Draw(t, "count"), rapid.IntRange(1, 6).Draw(t, "channels"), sides.Draw(t, "h"), sides.Draw(t, "w")}
		x, upstream := randomMatrix(rng, 1, shape.size()).Data, randomMatrix(rng, shape.depth(), shape.Height/2*(shape.Width/2)).Data
		for i := range x {
			x[i] = math.Round(x[i]) // so that there are ties
		}
		got, want := randomMatrix(rng, 1, len(upstream)+len(x)).Data, make([]float64, len(upstream)+len(x))
		fast, plain, n := SquarePool[float64]{Images: shape}, MaxPool[float64]{Images: shape, Size: 2}, len(upstream)
		fast.Forward(got[:n], x)
		fast.Backward(got[n:], upstream)
		plain.Forward(want[:n], x)
		plain.Backward(want[n:], upstream)
		testkit.Near(t, "the output and the gradient", got, want, 0)
	})
}

func TestCholeskyMatchesGonum(t *testing.T) {
	var cholesky Cholesky[float64]
	for _, n := range []int{1, 32, 33, 130, 531} {
		rng := rand.New(rand.NewPCG(1, uint64(n)))
		points, y := randomMatrix(rng, n, 3), randomMatrix(rng, n, 2)
		gram := gram64(kernel.Laplacian{Sigma: 1}, points, points)
		Convert(cholesky.Room(n), gram)
		if !cholesky.Factor(0.1) {
			t.Fatalf("%d rows are not positive definite", n)
		}
		addRidge(gram, 0.1)
		var inverse mat.Dense
		testkit.Must(t, inverse.Inverse(asGonum(gram)))
		logDeterminant, _ := mat.LogDet(asGonum(gram))
		testkit.Near(t, "log det", []float64{cholesky.LogDeterminant()}, []float64{logDeterminant}, 1e-10)

		want := product(&inverse, asGonum(y)).RawMatrix().Data
		cholesky.Solve(y, y)
		testkit.Near(t, "the solution", y.Data, want, 1e-10)

		diagonal := make([]float64, n)
		cholesky.InverseDiagonal(diagonal)
		for i := range n {
			testkit.Near(t, "the inverse's diagonal", diagonal[i:i+1], []float64{inverse.At(i, i)}, 1e-10)
		}
	}
	Convert(cholesky.Room(2), simd.Dense([]float64{1, 2, 2, 1}, 2, 2))
	if cholesky.Factor(0) {
		t.Error("factored an indefinite matrix")
	}
}

func TestParallelRunsEachTaskOnceFromManyCallers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 100 {
				var counts [7]int
				var busy [3]atomic.Bool
				parallel(len(busy), len(counts), func(thread, task int) {
					if busy[thread].Swap(true) {
						t.Error("two goroutines have one thread's buffers")
					}
					counts[task]++
					runtime.Gosched()
					busy[thread].Store(false)
				})
				if counts != [7]int{1, 1, 1, 1, 1, 1, 1} {
					t.Error("ran the tasks", counts, "times")
				}
			}
		})
	}
	callers.Wait()
}

func TestParallelPassesOnAPanic(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "task 5" {
			t.Errorf("recovered %v", cause)
		}
	}()
	parallel(2, 8, func(_, task int) {
		if task == 5 {
			panic("task 5")
		}
	})
}

func TestSmallWorkStartsNoThread(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	if small, large := threads(100, 1000), threads(100, 1<<30); small != 1 || large != 8 {
		t.Errorf("small work gets %d threads and large work %d", small, large)
	}
}

// whiten returns the features of x, and the kernel values that they stand for.
func whiten(t *testing.T, k kernel.Kernel, centers, x simd.Matrix[float64]) (w *Whitener[float64], features, values simd.Matrix[float64]) {
	w, order, err := NewWhitener(FusedGram(k), centers, 1e-8)
	testkit.Must(t, err)
	values = gram64(k, x, gather64(centers, order))
	features = simd.Dense(make([]float64, len(values.Data)), values.Rows, values.Cols)
	w.Apply(features, simd.Dense(slices.Clone(values.Data), values.Rows, values.Cols), make([]float64, values.Cols))
	return w, features, values
}

func TestWhitenedFeaturesOfCentersReproduceTheKernel(t *testing.T) {
	k, centers := kernel.Laplacian{Sigma: 2}, randomMatrix(rand.New(rand.NewPCG(1, 0)), 150, 4)
	copy(centers.Row(7), centers.Row(3)) // a repeated centre must not break the factorisation
	_, features, values := whiten(t, k, centers, centers)
	testkit.Near(t, "features·featuresᵀ", product(asGonum(features), asGonum(features).T()).RawMatrix().Data, values.Data, 1e-6)
}

func TestFoldingKeepsTheFunction(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, m := range []int{1, 70, exactCenters + 77} {
		w, features, values := whiten(t, kernel.Matern32{Sigma: 1}, randomMatrix(rng, m, 5), randomMatrix(rng, 9, 5))
		weights, alpha := randomMatrix(rng, m, 3), randomMatrix(rng, m, 3)
		w.Fold(alpha, weights)
		testkit.Near(t, "K·alpha", product(asGonum(values), asGonum(alpha)).RawMatrix().Data, product(asGonum(features), asGonum(weights)).RawMatrix().Data, 1e-8)

		upstream, unfolded := randomMatrix(rng, m, 3), randomMatrix(rng, m, 3)
		w.Unfold(unfolded, upstream)
		testkit.Near(t, "an inner product under the transpose", []float64{floats.Dot(unfolded.Data, weights.Data)}, []float64{floats.Dot(upstream.Data, alpha.Data)}, 1e-8)
	}
}

// Adam moves every weight by about its rate, so a step moves the function by up to the sum of the features' sizes.
func TestAStepDoesNotGrowWithVeryManyCenters(t *testing.T) {
	if testing.Short() {
		t.Skip("it factors 36,000 centres")
	}
	reach := func(m int) float64 {
		rng := rand.New(rand.NewPCG(1, 0))
		_, features, _ := whiten(t, kernel.Gaussian{Sigma: 3}, randomMatrix(rng, m, 30), randomMatrix(rng, 20, 30))
		return floats.Norm(features.Data, 1)
	}
	testkit.AtMost(t, "the growth of a step as the centres double", reach(2*dampedCenters)/reach(dampedCenters), 1.1)
}

func TestRankingFindsTheCentersThatMatter(t *testing.T) {
	centers, alpha := randomMatrix(rand.New(rand.NewPCG(1, 0)), 300, 12), simd.Dense(make([]float64, 300), 300, 1)
	alpha.Data[17], alpha.Data[250] = 1, -1
	ranking := NewRanking(kernel.Gaussian{Sigma: 2}, centers, alpha, 8*300*100)
	if top := slices.Sorted(slices.Values(ranking.Top(2))); !slices.Equal(top, []int{17, 250}) {
		t.Errorf("ranked %v first", top)
	}
	if all := slices.Sorted(slices.Values(ranking.Top(300))); len(slices.Compact(all)) != 300 {
		t.Error("the full ranking repeats a centre")
	}
}

func TestOneMovedCenterStandsInForTwoAroundIt(t *testing.T) {
	k := kernel.Gaussian{Sigma: 1}
	pair := Machine[float64]{k, simd.Dense([]float64{-0.3, 0.3}, 2, 1), simd.Dense([]float64{1, 1}, 2, 1)}
	one, err := pair.Reduce(simd.Dense([]float64{0.3}, 1, 1), 0.1, func() bool { return false })
	testkit.Must(t, err)
	half, _ := k.At(0.09)
	testkit.Near(t, "the centre and its weight", []float64{one.Centers.Data[0], one.Alpha.Data[0]}, []float64{0, 2 * half}, 0.01)
}

func TestKMeans(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	centers := KMeans(simd.Dense([]float64{0, 2, 100, 102, 104, 1e4, 1e4}, 7, 1), 3, rng)
	testkit.Near(t, "centres", slices.Sorted(slices.Values(centers)), []float64{1, 102, 1e4}, 1e-12)
	if many := KMeans(simd.Dense([]float64{0, 1, 1}, 3, 1), 5, rng); len(many) != 5 || FirstNonFinite(many) >= 0 {
		t.Errorf("five centres for two distinct rows: %v", many)
	}
}
