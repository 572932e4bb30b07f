package nodes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

var single = setup{dtype: tensor.Float32}

// gramOf is K(x, y), or with one input K(x, x).
func gramOf(k kernel.Kernel) builder {
	return func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Gram(k, in[0], in[len(in)-1]) }
}

func allFinite(t *testing.T, what string, values []float64) {
	t.Helper()
	testkit.AtMost(t, what, floats.Norm(values, 1), math.MaxFloat64)
}

func TestDistancesFarFromTheOrigin(t *testing.T) {
	gaussian := gramOf(kernel.Gaussian{Sigma: 1})
	testkit.Near(t, "k(10000, 10001)", single.value(t, gaussian, dense.Of([]float64{10000}, 1, 1), dense.Of([]float64{10001}, 1, 1)), []float64{0.60653066}, 1e-6)

	// No one origin is near both of these clusters.
	clusters := dense.Of([]float64{10000, 10001, -10000, -10001}, 4, 1)
	testkit.Near(t, "two clusters", single.value(t, gaussian, clusters), directGram(kernel.Gaussian{Sigma: 1}, asMatrix(clusters), asMatrix(clusters)).RawMatrix().Data, 1e-6)

	ones, more := dense.Of(slices.Repeat([]float64{1}, 1000), 1, 1000), dense.Of(slices.Repeat([]float64{1.001}, 1000), 1, 1000)
	testkit.Near(t, "r² / 0.001", []float64{-2 * math.Log(single.value(t, gramOf(kernel.Gaussian{Sigma: math.Sqrt(0.001)}), ones, more)[0])}, []float64{1}, 2e-4)

	rng, whole := seeded(1), make([]float64, 60)
	for i := range whole {
		whole[i] = float64(rng.IntN(5))
	}
	want := exact.value(t, gaussian, dense.Of(whole, 20, 3))
	floats.AddConst(1e13, whole)
	testkit.Near(t, "shifted by 1e13", exact.value(t, gaussian, dense.Of(whole, 20, 3)), want, 0)
}

func TestAWildRowLeavesItsNeighboursDistancesAlone(t *testing.T) {
	rng, k := seeded(1), kernel.Gaussian{Sigma: 2}
	x, centers := random(rng, 1, 2, 5), random(rng, 1, 100, 5)
	floats.AddConst(1e7, dense.Floats[float64](x)[5:])
	gram := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Gram(k, in[0], in[1]) }
	got := setup{dtype: tensor.Float32}.value(t, gram, x, centers)
	testkit.Near(t, "the Gram matrix", got, directGram(k, asMatrix(x), asMatrix(centers)).RawMatrix().Data, 1e-5)
}

func TestSelfGramIsExactlySymmetricWithUnitDiagonal(t *testing.T) {
	const n = 131
	x := random(seeded(1), 0.3, n, 37)
	eachSetup(t, func(t *testing.T, s setup) {
		for _, k := range kernels[:4] {
			values := s.value(t, gramOf(k), x)
			gram := mat.NewDense(n, n, values)
			if !mat.Equal(gram, gram.T()) || gram.Trace() != n || mat.Max(gram) != 1 {
				t.Errorf("%T: symmetric %v, trace %v", k, mat.Equal(gram, gram.T()), gram.Trace())
			}
			allFinite(t, "the gradient", s.gradients(t, gramOf(k), values, x)[0])
		}
	})
}

func TestLaplacianWhereACenterIsARow(t *testing.T) {
	centers := random(seeded(1), 1, 20, 784)
	if got := single.value(t, gramOf(kernel.Laplacian{Sigma: 1}), dense.Select(centers, []int{11}), centers)[11]; got != 1 {
		t.Errorf("k(c, c) = %v", got)
	}
}

func TestCloseDistantPointsArePositiveSemidefinite(t *testing.T) {
	const n = 513
	points := floats.Span(make([]float64, n), 500, 501)
	gram := mat.NewSymDense(n, single.value(t, gramOf(kernel.Gaussian{Sigma: 1}), dense.Of(points, n, 1)))
	for i := range n {
		gram.SetSym(i, i, 1+2e-5) // what rounding each entry to float32 can cost
	}
	if !new(mat.Cholesky).Factorize(gram) {
		t.Error("the Gram matrix has an eigenvalue below -2e-5")
	}
}

func TestExpandNeverStoresALargeMatrix(t *testing.T) {
	if testing.Short() {
		t.Skip("32 million pairs")
	}
	rng := seeded(1)
	x, centers, alpha := random(rng, 1, 80000, 1), random(rng, 1, 400, 1), random(rng, 1, 400, 1)
	allocated := testkit.Allocated(func() {
		single.gradients(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Expand(kernel.Gaussian{Sigma: 1}, in[0], in[1], in[2])
		}, make([]float64, 80000), x, centers, alpha)
	})
	testkit.AtMost(t, "bytes allocated, beside the matrix's 128e6,", float64(allocated), 16e6)
}

func TestRandomFeaturesConvergeAsOneOverRootQ(t *testing.T) {
	const n, d = 30, 4
	rng := seeded(1)
	x := random(rng, 1, n, d)
	for _, k := range kernels[:4] {
		want := directGram(k, asMatrix(x), asMatrix(x)).RawMatrix().Data
		for _, q := range []int{100, 10000} {
			omega, phase, err := kernel.Frequencies(k, d, q, rng)
			testkit.Must(t, err)
			got := single.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
				z := gorgonia.Must(nodes.RFF(in[0], in[1], in[2]))
				return nodes.Gram(kernel.Linear{}, z, z)
			}, x, dense.Of(omega, d, q), dense.Of(phase, q))
			testkit.AtMost(t, "√Q times the root-mean-square error", floats.Distance(got, want, 2)/n*math.Sqrt(float64(q)), 2)
		}
	}
}

func TestDegenerateBatchesHaveFiniteLosses(t *testing.T) {
	for _, loss := range hiddenLosses {
		for _, labels := range [][]int{{0, 0, 0}, {0, 1, 2}} {
			for _, spread := range []float64{0, 1, 1e20} {
				build := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
					return loss(kernel.Laplacian{Sigma: 1}, in[0], idealOf(in[0], labels))
				}
				x := random(seeded(1), spread, 3, 2)
				allFinite(t, "the loss and gradient", append(single.value(t, build, x), single.gradients(t, build, []float64{1}, x)[0]...))
			}
		}
	}
}

func TestOpsThatDifferInWhichInputIsAbsentAreNotMerged(t *testing.T) {
	g := gorgonia.NewGraph()
	x := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(3, 2), gorgonia.WithName("x"))
	w := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(2), gorgonia.WithName("w"))
	if gorgonia.Must(op.Affine{Scale: w}.Apply(x)) == gorgonia.Must(op.Affine{Bias: w}.Apply(x)) {
		t.Error("x·w and x + w are one node")
	}
}
