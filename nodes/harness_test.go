package nodes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

var dtypes = []tensor.Dtype{tensor.Float32, tensor.Float64}

var kernels = []kernel.Kernel{
	kernel.Gaussian{Sigma: 1.7}, kernel.Laplacian{Sigma: 1.7}, kernel.Matern32{Sigma: 1.7}, kernel.Matern52{Sigma: 1.7},
	kernel.Polynomial{Scale: 0.2, Offset: 1, Degree: 3}, kernel.Linear{}, cauchy{},
}

// cauchy stands for a user's own kernel.
type cauchy struct{}

func (cauchy) Radial() bool                         { return true }
func (cauchy) At(r2 float64) (value, slope float64) { return 1 / (1 + r2), -1 / ((1 + r2) * (1 + r2)) }

type builder func(in gorgonia.Nodes) (*gorgonia.Node, error)

// A setup is a way to run a graph.
type setup struct {
	dtype tensor.Dtype
	lisp  bool
}

var exact = setup{dtype: tensor.Float64}

func (s setup) String() string { return fmt.Sprintf("%v/lisp=%v", s.dtype, s.lisp) }

func (s setup) tolerance() float64 {
	if s.dtype == tensor.Float32 {
		return 1e-4
	}
	return 1e-9
}

func eachSetup(t *testing.T, test func(*testing.T, setup)) {
	for _, dt := range dtypes {
		for _, s := range []setup{{dt, false}, {dt, true}} {
			t.Run(s.String(), func(t *testing.T) { test(t, s) })
		}
	}
}

func drawSetup(t *rapid.T) setup {
	return setup{rapid.SampledFrom(dtypes).Draw(t, "dtype"), rapid.Bool().Draw(t, "lisp")}
}

func elements(t testkit.T, v gorgonia.Value) []float64 {
	t.Helper()
	values, err := op.Tensor(v)
	testkit.Must(t, err)
	return dense.Float64s(values)
}

func (s setup) graph(t testkit.T, build builder, inputs []*tensor.Dense) (in gorgonia.Nodes, out *gorgonia.Node) {
	t.Helper()
	g := gorgonia.NewGraph()
	for _, input := range inputs {
		in = append(in, replay.Variable(g, "in", dense.As(s.dtype, dense.Clone(input))))
	}
	out, err := build(in)
	testkit.Must(t, err)
	return in, out
}

// value runs the forward pass alone.
func (s setup) value(t testkit.T, build builder, inputs ...*tensor.Dense) []float64 {
	t.Helper()
	_, out := s.graph(t, build, inputs)
	testkit.Must(t, gorgonia.NewTapeMachine(out.Graph()).RunAll())
	return elements(t, out.Value())
}

// gradients returns, for each input, the gradient of Σ output·upstream.
func (s setup) gradients(t testkit.T, build builder, upstream []float64, inputs ...*tensor.Dense) [][]float64 {
	t.Helper()
	in, out := s.graph(t, build, inputs)
	g := out.Graph()
	var cost *gorgonia.Node
	if out.IsScalar() {
		weight := gorgonia.NewScalar(g, s.dtype, gorgonia.WithName("upstream"))
		testkit.Must(t, gorgonia.Let(weight, dense.From(s.dtype, upstream, 1).Get(0)))
		cost = gorgonia.Must(gorgonia.Mul(out, weight))
	} else {
		cost = gorgonia.Must(op.Norms(out, replay.Variable(g, "upstream", dense.From(s.dtype, upstream, out.Shape()...)), false))
	}
	var machine gorgonia.VM
	if s.lisp {
		machine = gorgonia.NewLispMachine(g)
	} else {
		_, err := gorgonia.Grad(cost, in...)
		testkit.Must(t, err)
		machine = gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(in...))
	}
	testkit.Must(t, machine.RunAll())
	var grads [][]float64
	for _, n := range in {
		grad, err := n.Grad()
		testkit.Must(t, err)
		grads = append(grads, elements(t, grad))
	}
	return grads
}

func normals(rng *rand.Rand, deviation float64, n int) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = deviation * rng.NormFloat64()
	}
	return data
}

func random(rng *rand.Rand, deviation float64, shape ...int) *tensor.Dense {
	return dense.Of(normals(rng, deviation, dense.Size(shape)), shape...)
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func drawRand(t *rapid.T) *rand.Rand { return seeded(rapid.Uint64().Draw(t, "seed")) }

// checkGradients compares each input's gradient with a central difference along a random direction.
func checkGradients(t testkit.T, s setup, rng *rand.Rand, build builder, inputs ...*tensor.Dense) {
	t.Helper()
	const step = 1e-6
	upstream := normals(rng, 1, len(exact.value(t, build, inputs...)))
	want := exact.gradients(t, build, upstream, inputs...)
	for i, input := range inputs {
		direction := normals(rng, 1/math.Sqrt(float64(input.Size())), input.Size())
		costAt := func(distance float64) float64 {
			moved := slices.Clone(inputs)
			moved[i] = dense.Clone(input)
			floats.AddScaled(dense.Floats[float64](moved[i]), distance, direction)
			return floats.Dot(exact.value(t, build, moved...), upstream)
		}
		slope := (costAt(step) - costAt(-step)) / (2 * step)
		testkit.Near(t, fmt.Sprint("slope along input ", i), []float64{floats.Dot(want[i], direction)}, []float64{slope}, 1e-5)
	}
	for i, got := range s.gradients(t, build, upstream, inputs...) {
		testkit.Near(t, fmt.Sprint("gradient of input ", i), got, want[i], s.tolerance()*max(1, floats.Norm(want[i], math.Inf(1))))
	}
}
