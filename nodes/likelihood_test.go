package nodes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func TestMarginalLikelihoodOfTwoRows(t *testing.T) {
	// A = [2 ½; ½ 3] has the determinant 5.75, and yᵀA⁻¹y = (3 + 2 + 8)/5.75 for y = (1, −2).
	build := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.MarginalLikelihood(in[0], in[1], in[2]) }
	eachSetup(t, func(t *testing.T, s setup) {
		got := s.value(t, build, dense.Of([]float64{1, 0.5, 0.5, 1}, 2, 2), dense.Of([]float64{1, 2}, 2),
			dense.Of([]float64{1, -2}, 2, 1))
		testkit.Near(t, "the loss", got, []float64{math.Log(13/5.75) + math.Log(5.75)/2}, s.tolerance())
	})
}

func TestLikelihoodGradients(t *testing.T) {
	const rows = 70
	rng := seeded(1)
	targets := random(rng, 1, rows, 3)
	targetsFor := func(x *gorgonia.Node) *gorgonia.Node {
		return replay.Variable(x.Graph(), "targets", dense.As(x.Dtype(), targets))
	}
	hidden := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		return nodes.Likelihood(0.2)(kernel.Matern32{Sigma: 2}, in[0], nodes.Ideal{Targets: targetsFor(in[0])})
	}
	// This is the graph under which package tabular learns a metric.
	metric := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		must := gorgonia.Must
		gram := must(op.Sum(must(op.Mixture(in[0], in[1])), must(op.InnerProducts(in[2]))))
		return nodes.MarginalLikelihood(gram, must(op.InverseLengths(in[3], rows)), targetsFor(in[0]))
	}
	eachSetup(t, func(t *testing.T, s setup) {
		checkGradients(t, s, rng, hidden, random(rng, 1, rows, 4))
		checkGradients(t, s, rng, metric, random(rng, 0.5, rows, 4), random(rng, 1, 2), random(rng, 0.3, rows, 5),
			random(rng, 1, rows))
	})
}

func TestTheMixtureIsTheKernelThatModelsHold(t *testing.T) {
	points, shape := random(seeded(2), 0.5, 37, 3), []float64{-0.7, 0.4}
	got := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return op.Mixture(in[0], in[1]) },
		points, dense.Of(shape, 2))
	want := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		return nodes.Gram(compute.MixtureKernel(shape), in[0], in[0])
	}, points)
	testkit.Near(t, "the matrix", got, want, 1e-9)
}

func TestLikelihoodRefusesWhatIsNoCovariance(t *testing.T) {
	g := gorgonia.NewGraph()
	x := replay.Variable(g, "x", random(seeded(3), 1, 4, 2))
	_, err := nodes.Likelihood(0)(kernel.Linear{}, x, nodes.Ideal{Targets: x})
	testkit.Fails(t, err, "the noise is 0")
	_, err = nodes.MarginalLikelihood(x, x, x)
	testkit.Fails(t, err, "4 rows but 2 columns")
}

// triangular is the linear map that sums each element and those before it.
type triangular struct{}

func (triangular) Apply(dst, src *tensor.Dense) {
	floats.CumSum(dense.Floats[float64](dst), dense.Floats[float64](src))
}

func (triangular) ApplyTransposed(dst, src *tensor.Dense) {
	sums := dense.Float64s(src)
	slices.Reverse(sums)
	slices.Reverse(floats.CumSum(sums, sums))
	copy(dense.Floats[float64](dst), sums)
}

// Only training adds these ops, so no layer's test reaches them.
func TestTheGradientsOfWhiteningAndOfTravellingCenters(t *testing.T) {
	rng := seeded(1)
	for _, build := range []builder{
		func(in gorgonia.Nodes) (*gorgonia.Node, error) { return op.Map(triangular{}, in[0]) },
		func(in gorgonia.Nodes) (*gorgonia.Node, error) { return op.Select(in[0], []int{3, 0, 3}) },
	} {
		checkGradients(t, exact, rng, build, random(rng, 1, 5, 2))
	}
}
