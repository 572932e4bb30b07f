package nodes_test

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

// dotted stands for a user's own covariance, which can only give a whole Gram matrix.
type dotted struct{ kernel.General }

func (*dotted) Start(*tensor.Dense, *rand.Rand) error { return nil }
func (*dotted) Describe(f *nodes.Fields)              { f.Type("dotted") }
func (*dotted) Gram(s *nodes.Scope, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Gram(kernel.Linear{}, x, y)
}

// drawKernel returns a kernel of any kind, and one that between can evaluate in its place.
func drawKernel(t *rapid.T) (k, plain kernel.Kernel) {
	all, general := slices.Clone(kernels), combined(tensor.Float64)
	for _, name := range slices.Sorted(maps.Keys(general)) {
		all = append(all, general[name])
	}
	k = rapid.SampledFrom(append(all, &dotted{})).Draw(t, "kernel")
	if _, own := k.(*dotted); own {
		return k, kernel.Linear{}
	}
	return k, k
}

func plainGram(k kernel.Kernel, x, y *tensor.Dense) *mat.Dense {
	a, b, gram := asMatrix(x), asMatrix(y), mat.NewDense(dense.Len(x), dense.Len(y), nil)
	gram.Apply(func(i, j int, _ float64) float64 { return between(k, a.RawRowView(i), b.RawRowView(j)) }, gram)
	return gram
}

// matches checks a node's value and its gradients.
func matches(t *rapid.T, build builder, want []float64, inputs ...*tensor.Dense) {
	testkit.Near(t, "the value", exact.value(t, build, inputs...), want, 1e-8)
	checkGradients(t, setup{tensor.Float64, rapid.Bool().Draw(t, "lisp")}, drawRand(t), build, inputs...)
}

func TestPairedAndBatchedKernelsAreBlocksOfTheGramMatrix(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		k, plain := drawKernel(t)
		sizes := rapid.SampledFrom([]int{1, 1, 2, 17, 70})
		b, n, m, d, rng := rapid.IntRange(1, 4).Draw(t, "b"), sizes.Draw(t, "n"), sizes.Draw(t, "m"), widths.Draw(t, "d"), drawRand(t)
		x, y := random(rng, 1/math.Sqrt(float64(d)), b, n, d), random(rng, 1/math.Sqrt(float64(d)), b, m, d)
		var want []float64
		for i := range b {
			block := func(all *tensor.Dense, rows int) *tensor.Dense {
				return dense.Of(dense.Rows(all, i, i+1).Float64s(), rows, d)
			}
			want = append(want, plainGram(plain, block(x, n), block(y, m)).RawMatrix().Data...)
		}
		matches(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.BatchGram(k, in[0], in[1]) }, want, x, y)
		if n == 1 && m == 1 {
			matches(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Paired(k, in[0], in[1]) }, want, dense.Flat(x), dense.Flat(y))
		}
	})
}

func TestVarianceMatchesItsFormula(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		k, plain := drawKernel(t)
		n, m, d, rng := rapid.IntRange(1, 20).Draw(t, "n"), rapid.SampledFrom([]int{1, 5, 40, 70}).Draw(t, "m"), widths.Draw(t, "d"), drawRand(t)
		x, centers := random(rng, 1/math.Sqrt(float64(d)), n, d), random(rng, 1/math.Sqrt(float64(d)), m, d)
		gram, cross, want := plainGram(plain, centers, centers), plainGram(plain, centers, x), make([]float64, n)
		for i := range m {
			gram.Set(i, i, gram.At(i, i)+0.3)
		}
		var solved mat.Dense
		testkit.Must(t, solved.Solve(gram, cross))
		for i := range want {
			row := asMatrix(x).RawRowView(i)
			want[i] = between(plain, row, row) - mat.Dot(solved.ColView(i), cross.ColView(i))
		}
		matches(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Variance(k, in[0], in[1], 0.3) }, want, x, centers)
	})
}

func TestVarianceIsNearZeroAtRepeatedCentresWithNoRidge(t *testing.T) {
	centers := dense.Of([]float64{0, 0, 1, 1}, 4, 1)
	eachSetup(t, func(t *testing.T, s setup) {
		variance := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Variance(kernel.Gaussian{Sigma: 1}, in[0], in[1], 0)
		}
		got := s.value(t, variance, dense.Of([]float64{0, 1, 50}, 3, 1), centers)
		testkit.Near(t, "the variances", got, []float64{0, 0, 1}, 1e-4)
		testkit.AtMost(t, "the least variance, negated", -slices.Min(got), 0)
	})
}

func directMMD(k kernel.Kernel, x, y *tensor.Dense) float64 {
	within := func(a *tensor.Dense) float64 {
		gram, n := plainGram(k, a, a), float64(dense.Len(a))
		return (mat.Sum(gram) - mat.Trace(gram)) / (n * (n - 1))
	}
	return within(x) + within(y) - 2*mat.Sum(plainGram(k, x, y))/float64(dense.Len(x)*dense.Len(y))
}

func TestMMDAndHSICMatchTheirFormulas(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		k, plainK := drawKernel(t)
		l, plainL := drawKernel(t)
		n, d, rng := 1+counts.Draw(t, "n")%140, rapid.SampledFrom([]int{1, 3, 17, 50, 260}).Draw(t, "d"), drawRand(t)
		if d > 20 && !kernel.Fused(k) {
			d = 2 // such a kernel is slow
		}
		x, y := random(rng, 1/math.Sqrt(float64(d)), n, d), random(rng, 2/math.Sqrt(float64(d)), 9, d)
		matches(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.MMD(k, in[0], in[1]) }, []float64{directMMD(plainK, x, y)}, x, y)

		y = random(rng, 1, n, 2)
		centring := mat.NewDense(n, n, slices.Repeat([]float64{-1 / float64(n)}, n*n))
		for i := range n {
			centring.Set(i, i, 1-1/float64(n))
		}
		want := mat.Trace(times(times(plainGram(plainK, x, x), centring), times(plainGram(plainL, y, y), centring))) / float64((n-1)*(n-1))
		matches(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.HSIC(k, l, in[0], in[1]) }, []float64{want}, x, y)
	})
}

func TestTheTwoSampleTestHoldsItsLevelAndFindsAWiderSpread(t *testing.T) {
	const trials = 100
	rejected := map[float64]float64{}
	for trial := range uint64(trials) {
		for _, deviation := range []float64{1, 2} {
			rng := seeded(trial)
			x, y := random(rng, 1, 30, 3), random(rng, deviation, 20, 3)
			_, p, err := nodes.TwoSampleTest(t.Context(), nil, x, y, trial)
			if testkit.Must(t, err); p <= 0.1 {
				rejected[deviation] += 1.0 / trials
			}
		}
	}
	testkit.Near(t, "the share of like samples that are rejected", []float64{rejected[1]}, []float64{0.1}, 0.06)
	testkit.AtMost(t, "the share of unlike ones that are not", 1-rejected[2], 0.1)

	k, x, y := kernel.Laplacian{Sigma: 2}, random(seeded(1), 1, 40, 2), random(seeded(2), 9, 25, 2)
	mmd, p, err := nodes.TwoSampleTest(t.Context(), k, x, y, 1)
	testkit.Must(t, err)
	testkit.Near(t, "the MMD and the p-value", []float64{mmd, p}, []float64{directMMD(k, x, y), 0.001}, 1e-12)
	_, p, err = nodes.TwoSampleTest(t.Context(), k, dense.Zeros(tensor.Float32, 5, 2), dense.Zeros(tensor.Float32, 9, 2), 1)
	testkit.Must(t, err)
	testkit.Equal(t, p, 1)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = nodes.TwoSampleTest(ctx, k, x, y, 1)
	testkit.Fails(t, err, "canceled")
	_, _, err = nodes.TwoSampleTest(t.Context(), k, x, random(seeded(1), 1, 5, 3), 1)
	testkit.Fails(t, err, "nodes.TwoSampleTest", "(40, 2) and (5, 3)")
}

func TestTheToolsNameWhatIsWrong(t *testing.T) {
	g, k := gorgonia.NewGraph(), kernel.Gaussian{Sigma: 1}
	of := func(shape ...int) *gorgonia.Node {
		return replay.Variable(g, "x", dense.Zeros(tensor.Float64, shape...))
	}
	failure := func(_ *gorgonia.Node, err error) error { return err }
	for want, err := range map[string]error{
		"nodes.Paired: x has 2 rows but y has 3":          failure(nodes.Paired(k, of(2, 4), of(3, 4))),
		"nodes.BatchGram: x has a batch of 2 but y has 3": failure(nodes.BatchGram(k, of(2, 4, 5), of(3, 4, 5))),
		"nodes.BatchGram: y is nil":                       failure(nodes.BatchGram(k, of(2, 4, 5), nil)),
		"nodes.Variance: the ridge is -1":                 failure(nodes.Variance(k, of(2, 4), of(3, 4), -1)),
		"nodes.MMD: y has 1 row":                          failure(nodes.MMD(k, of(2, 4), of(1, 4))),
		"nodes.MMD: x is nil":                             failure(nodes.MMD(k, nil, of(1, 4))),
		"nodes.HSIC: x has 2 rows but y has 3":            failure(nodes.HSIC(k, k, of(2, 4), of(3))),
		"nodes.HSIC: the kernel is nil":                   failure(nodes.HSIC(k, nil, of(2, 4), of(2))),
	} {
		testkit.Fails(t, err, want)
	}
}
