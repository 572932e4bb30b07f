package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestCholeskyMatchesGonum(t *testing.T) {
	var cholesky Cholesky[float64]
	for _, n := range []int{1, 32, 33, 130, 531} {
		rng := rand.New(rand.NewPCG(1, uint64(n)))
		points, y := matrices.Random(rng, n, 3), matrices.Random(rng, n, 2)
		gram := compute.Gram(kernel.Laplacian{Sigma: 1}, points, points)
		testkit.Must(t, cholesky.FactorCopy(gram, 0.1))
		AddRidge(gram, 0.1)
		var inverse mat.Dense
		testkit.Must(t, inverse.Inverse(matrices.AsGonum(gram)))
		logDeterminant, _ := mat.LogDet(matrices.AsGonum(gram))
		testkit.Near(t, "log det", []float64{cholesky.LogDeterminant()}, []float64{logDeterminant}, 1e-10)

		want := matrices.Product(&inverse, matrices.AsGonum(y)).RawMatrix().Data
		alpha := simd.Zeros[float64](n, 2)
		cholesky.LeaveOneOut(y, alpha, y)
		testkit.Near(t, "the solution", alpha.Data, want, 1e-10)
		for i := range n {
			testkit.Near(t, "a residual times the inverse's diagonal", []float64{y.Row(i)[1] * inverse.At(i, i)}, want[2*i+1:][:1], 1e-10)
		}
	}
}

func TestCholeskyRefusesWhatNoRoundingExplains(t *testing.T) {
	for _, off := range []float64{2, math.NaN(), math.Inf(1)} {
		err := new(Cholesky[float64]).FactorCopy(simd.Dense([]float64{1, off, off, 1}, 2, 2), 0)
		if !errors.Is(err, ErrIndefinite) {
			t.Errorf("with %v off the diagonal, got %v", off, err)
		}
	}
}

func TestCholeskyFactorsARowOfZeros(t *testing.T) {
	var cholesky Cholesky[float64]
	testkit.Must(t, cholesky.FactorCopy(simd.Dense([]float64{4, 0, 0, 0}, 2, 2), 0))
	x := simd.Zeros[float64](2, 1)
	cholesky.Solve(x, simd.Dense([]float64{8, 0}, 2, 1))
	testkit.AtMost(t, "the error", floats.Distance(x.Data, []float64{2, 0}, 2), 1e-8)
}

func TestCholeskySolvesASingularMatrixInFloat32(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	rows := make([]int, 1500)
	for i := range rows {
		rows[i] = i % 50
	}
	points := simd.CopyAs[float32](matrices.Random(rng, 50, 2).Select(rows))
	gram := compute.Gram(kernel.Gaussian{Sigma: 2}, points, points)
	y := compute.Product(gram.N(), simd.CopyAs[float32](matrices.Random(rng, len(rows), 1)).N())
	var cholesky Cholesky[float32]
	testkit.Must(t, cholesky.FactorCopy(gram, 0))
	x := simd.Zeros[float32](len(rows), 1)
	cholesky.Solve(x, y)
	want, got := simd.CopyAs[float64](y).Data, simd.CopyAs[float64](compute.Product(gram.N(), x.N())).Data
	testkit.AtMost(t, "the relative residual", floats.Distance(got, want, 2)/floats.Norm(want, 2), 0.01)
}

// whiten returns the features of x, and the kernel values that they stand for.
func whiten(t *testing.T, k kernel.Kernel, centers, x simd.Matrix[float64]) (w *Whitener[float64], features, values simd.Matrix[float64]) {
	w, order, err := NewWhitener(FusedGram(k), centers, 1e-8)
	testkit.Must(t, err)
	values = compute.Gram(k, x, simd.CopyAs[float64](centers.Select(order)))
	features = simd.Dense(make([]float64, len(values.Data)), values.Rows, values.Cols)
	w.Apply(features, simd.Dense(slices.Clone(values.Data), values.Rows, values.Cols), make([]float64, values.Cols))
	return w, features, values
}

func TestWhitenedFeaturesOfCentersReproduceTheKernel(t *testing.T) {
	k, centers := kernel.Laplacian{Sigma: 2}, matrices.Random(rand.New(rand.NewPCG(1, 0)), 150, 4)
	copy(centers.Row(7), centers.Row(3)) // a repeated centre must not break the factorisation
	_, features, values := whiten(t, k, centers, centers)
	testkit.Near(t, "features·featuresᵀ", matrices.Product(matrices.AsGonum(features), matrices.AsGonum(features).T()).RawMatrix().Data, values.Data, 1e-6)
}

func TestFoldingKeepsTheFunction(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, m := range []int{1, 70, exactCenters + 77} {
		w, features, values := whiten(t, kernel.Matern32{Sigma: 1}, matrices.Random(rng, m, 5), matrices.Random(rng, 9, 5))
		weights, alpha := matrices.Random(rng, m, 3), matrices.Random(rng, m, 3)
		w.Fold(alpha, weights)
		testkit.Near(t, "K·alpha", matrices.Product(matrices.AsGonum(values), matrices.AsGonum(alpha)).RawMatrix().Data, matrices.Product(matrices.AsGonum(features), matrices.AsGonum(weights)).RawMatrix().Data, 1e-8)

		upstream, unfolded := matrices.Random(rng, m, 3), matrices.Random(rng, m, 3)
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
		_, features, _ := whiten(t, kernel.Gaussian{Sigma: 3}, matrices.Random(rng, m, 30), matrices.Random(rng, 20, 30))
		return floats.Norm(features.Data, 1)
	}
	testkit.AtMost(t, "the growth of a step as the centres double", reach(2*dampedCenters)/reach(dampedCenters), 1.1)
}

func TestRankingFindsTheCentersThatMatter(t *testing.T) {
	centers, alpha := matrices.Random(rand.New(rand.NewPCG(1, 0)), 300, 12), simd.Dense(make([]float64, 300), 300, 1)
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

func TestTheReducedSetsGradient(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	whole := Machine[float64]{kernel.Gaussian{Sigma: 1.5}, matrices.Random(rng, 30, 3), matrices.Random(rng, 30, 2)}
	halfDistance := func(x, grad []float64) float64 {
		_, explained, err := whole.project(simd.Dense(x, 5, 3), grad)
		testkit.Must(t, err)
		return -explained / 2
	}
	x, grad := matrices.Random(rng, 5, 3).Data, make([]float64, 15)
	halfDistance(x, grad)
	testkit.Gradient(t, "the distance", grad, func(x []float64) float64 { return halfDistance(x, make([]float64, 15)) }, x, 1e-6, 1e-6)
}

func TestPrincipalComponentsMatchGonum(t *testing.T) {
	gains := floats.LogSpan(make([]float64, 30), 10, 0.1)
	points := matrices.Random(rand.New(rand.NewPCG(1, 0)), 200, 30).ScaledColumns(gains)
	var svd mat.SVD
	svd.Factorize(matrices.AsGonum(points), mat.SVDNone)
	want := svd.Values(nil)[:4]
	floats.Mul(want, want)
	directions, squares := Principal(points, 4, 8, random.Fixed())
	testkit.Near(t, "the sums of squares", squares, want, 1e-6)
	along := compute.Product(directions.N(), points.T())
	testkit.Near(t, "that along the last direction", []float64{floats.Dot(along.Row(3), along.Row(3))}, want[3:], 1e-6)
}

func TestPrincipalKeepsAFaintDirectionButNoEmptyOne(t *testing.T) {
	points := matrices.Random(rand.New(rand.NewPCG(1, 0)), 200, 3).ScaledColumns([]float64{1, 1e-3, 0})
	directions, _ := Principal(simd.CopyAs[float32](points), 3, 6, random.Fixed())
	if directions.Rows != 2 {
		t.Fatalf("got %d directions, want 2", directions.Rows)
	}
	testkit.Near(t, "the faint one's share of its axis", []float64{math.Abs(float64(directions.Row(1)[1]))}, []float64{1}, 1e-4)
}
