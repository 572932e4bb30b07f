package machine_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/machine"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

var must = gorgonia.Must

func values(t testkit.T, v gorgonia.Value) []float64 {
	t.Helper()
	d, err := op.Tensor(v)
	testkit.Must(t, err)
	return dense.Float64s(d)
}

func gradient(t testkit.T, w *gorgonia.Node) []float64 {
	t.Helper()
	grad, err := w.Grad()
	testkit.Must(t, err)
	return values(t, grad)
}

func newMachine(t testkit.T, outputs, weights gorgonia.Nodes) *machine.Machine {
	t.Helper()
	vm, err := machine.New(outputs, weights)
	testkit.Must(t, err)
	return vm.(*machine.Machine)
}

func run(t testkit.T, vm gorgonia.VM) {
	t.Helper()
	vm.Reset()
	testkit.Must(t, vm.RunAll())
}

func costOf(scores *gorgonia.Node) *gorgonia.Node {
	return must(gorgonia.Mean(must(gorgonia.Sin(scores))))
}

// near compares to within a share of the largest element, or of 1.
func near(t testkit.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	testkit.Near(t, what, got, want, tolerance*max(1, floats.Norm(want, math.Inf(1))))
}

func TestRandomGraphsTrainAsOnTheTapeMachine(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		seed, batch := rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{3, 5, 16}).Draw(t, "batch")
		dt, tolerance := tensor.Float64, 1e-8
		if rapid.Bool().Draw(t, "single") {
			dt, tolerance = tensor.Float32, 2e-3
		}
		type side struct {
			*stock.Network
			cost, scores gorgonia.Value
			vm           gorgonia.VM
		}
		var ours, tape side
		for _, s := range []*side{&ours, &tape} {
			s.Network = stock.Random(dt, batch, seed, false)
			if slices.ContainsFunc(replay.Below(nil, s.Top), func(n *gorgonia.Node) bool { return n.Dims() == 4 && n.Shape()[0] == batch && n.Shape()[3] == 1 }) {
				t.Skip("in images one pixel wide, the tape machine sums a broadcast's gradient along axis 2 of four, which it gets wrong")
			}
			cost := costOf(s.Top)
			gorgonia.Read(cost, &s.cost)
			gorgonia.Read(s.Top, &s.scores)
			_, err := gorgonia.Grad(cost, s.Weights...)
			testkit.Must(t, err)
			if s == &tape {
				s.vm = gorgonia.NewTapeMachine(cost.Graph(), gorgonia.BindDualValues(s.Weights...))
				continue
			}
			vm := newMachine(t, gorgonia.Nodes{cost}, s.Weights)
			testkit.Equal(t, vm.Slow(), nil)
			s.vm = vm
		}
		rng := rand.New(rand.NewPCG(seed, 2))
		for step := range 4 {
			x := ours.Noise(batch, rng)
			for _, s := range []*side{&ours, &tape} {
				testkit.Must(t, gorgonia.Let(s.Input, dense.Clone(x)))
				run(t, s.vm)
			}
			near(t, "the cost", values(t, ours.cost), values(t, tape.cost), tolerance)
			near(t, "the scores", values(t, ours.scores), values(t, tape.scores), tolerance)
			for i, w := range ours.Weights {
				near(t, "the gradient of "+w.Name(), gradient(t, w), gradient(t, tape.Weights[i]), tolerance)
			}
			theirs := replay.Statistics(replay.Below(nil, tape.Top))
			for i, statistic := range replay.Statistics(replay.Below(nil, ours.Top)) {
				near(t, "a running statistic", dense.Float64s(statistic), dense.Float64s(theirs[i]), tolerance)
			}
			for _, s := range []*side{&ours, &tape} {
				if step != 1 { // after which the gradients add up
					testkit.Must(t, gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(0.02)).Step(gorgonia.NodesToValueGrads(s.Weights)))
				}
			}
			for i, w := range ours.Weights { // or rounding errors would grow from step to step
				near(t, w.Name(), values(t, w.Value()), values(t, tape.Weights[i].Value()), tolerance)
				testkit.Must(t, replay.Fill(w, tape.Weights[i].Value().(*tensor.Dense)))
			}
		}
	})
}

// The tape machine is no judge of the ops that it gets wrong.
func TestRandomGraphsHaveTheirTrueGradients(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		n, rng := stock.Random(tensor.Float64, 4, seed, true), rand.New(rand.NewPCG(seed, 2))
		testkit.Must(t, gorgonia.Let(n.Input, n.Noise(4, rng)))
		cost, variables := costOf(n.Top), slices.Concat(n.Weights, gorgonia.Nodes{n.Input})
		vm := newMachine(t, gorgonia.Nodes{cost}, variables)
		testkit.Equal(t, vm.Slow(), nil)
		at := func() float64 {
			vm.Seed(seed)
			run(t, vm)
			return values(t, cost.Value())[0]
		}
		at()
		var grads [][]float64
		for _, w := range variables {
			grads = append(grads, gradient(t, w))
		}
		for i, w := range variables {
			const step = 1e-7
			elements, direction := w.Value().(*tensor.Dense).Float64s(), make([]float64, len(grads[i]))
			for j := range direction {
				direction[j] = rng.NormFloat64()
			}
			floats.AddScaled(elements, step, direction)
			above := at()
			floats.AddScaled(elements, -2*step, direction)
			below := at()
			floats.AddScaled(elements, step, direction)
			near(t, "the slope along "+w.Name(), []float64{floats.Dot(grads[i], direction)}, []float64{(above - below) / (2 * step)}, 1e-5)
		}
	})
}
