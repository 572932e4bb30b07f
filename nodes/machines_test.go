package nodes_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/ops"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// These tests are of what an op does when more than one machine, or more than one run, meets it.

func TestClonesOfAGraphKeepToThemselves(t *testing.T) {
	rng, k := seeded(1), kernel.Gaussian{Sigma: 8}
	cost := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		out := gorgonia.Must(nodes.Expand(k, in[0], in[1], in[2]))
		gorgonia.WithName("out")(out)
		return squared(out, nil)
	}
	draw := func() []*tensor.Dense {
		return []*tensor.Dense{random(rng, 1, 40, 50), random(rng, 1, 30, 50), random(rng, 1, 30, 2)}
	}
	in, total := exact.graph(t, cost, draw())
	_, err := gorgonia.Grad(total, in...)
	testkit.Must(t, err)

	var runs []func()
	var checks []func()
	for range 4 {
		clone, inputs := total.Graph().Clone().(*gorgonia.ExprGraph), draw()
		for i, n := range in {
			testkit.Must(t, gorgonia.Let(clone.ByName(n.Name())[0], dense.Clone(inputs[i])))
		}
		machine := gorgonia.NewTapeMachine(clone)
		wantOut := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Expand(k, in[0], in[1], in[2]) }, inputs...)
		wantGrad := exact.gradients(t, cost, []float64{1}, inputs...)[1]
		check := func() {
			out, grad := clone.ByName("out")[0].Value(), clone.ByName(in[1].Name())[0].Deriv().Value()
			if !slices.Equal(elements(t, out), wantOut) || !floats.EqualApprox(elements(t, grad), wantGrad, 1e-12) {
				t.Error("a clone has another's output or gradient")
			}
		}
		checks, runs = append(checks, check), append(runs, func() {
			for range 30 {
				machine.Reset()
				if err := machine.RunAll(); err != nil {
					t.Error(err)
					return
				}
				check()
			}
		})
	}
	var running sync.WaitGroup
	for _, run := range runs {
		running.Go(run)
	}
	running.Wait()
	for _, check := range checks {
		check()
	}
}

// interrupted runs another machine between an op's forward and backward passes.
type interrupted[T float32 | float64] struct{ meanwhile *func() }

func (i interrupted[T]) Forward(in [][]T, out []T) {
	copy(out, in[0])
	(*i.meanwhile)()
}

func (interrupted[T]) Backward(_ [][]T, upstream []T, grads [][]T) { copy(grads[0], upstream) }

func TestAGradientSurvivesAnotherMachinesForwardPasses(t *testing.T) {
	rng, meanwhile := seeded(1), func() {}
	pause := ops.Definition{Name: "pause", Float64: func([]tensor.Shape) ops.Function[float64] { return interrupted[float64]{&meanwhile} }}
	var gram *gorgonia.Node
	cost := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		gram = gorgonia.Must(nodes.Gram(kernel.Gaussian{Sigma: 8}, in[0], in[1]))
		return squared(pause.Apply(gram))
	}
	inputs := []*tensor.Dense{random(rng, 1, 5, 50), random(rng, 1, 6, 50)}
	want := exact.gradients(t, cost, []float64{1}, inputs...)[0]
	in, total := exact.graph(t, cost, inputs)
	grads, err := gorgonia.Grad(total, in[0])
	testkit.Must(t, err)
	meanwhile = func() {
		for range 3 {
			if _, err := gram.Op().Do(random(rng, 1, 5, 50), random(rng, 1, 6, 50)); err != nil {
				t.Error(err)
			}
		}
	}
	gorgonia.NewTapeMachine(total.Graph())
	testkit.Must(t, gorgonia.NewTapeMachine(total.Graph()).RunAll())
	testkit.Near(t, "the gradient", elements(t, grads[0].Value()), want, 1e-12)
}

func TestAValueThatWasReadOutlivesTheNextRun(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		in, out := s.graph(t, gramOf(kernel.Linear{}), []*tensor.Dense{dense.Of([]float64{1, 2}, 2, 1)})
		var value gorgonia.Value
		gorgonia.Read(out, &value)
		var machine gorgonia.VM = gorgonia.NewLispMachine(out.Graph(), gorgonia.ExecuteFwdOnly())
		if !s.lisp {
			machine = gorgonia.NewTapeMachine(out.Graph())
		}
		testkit.Must(t, machine.RunAll())
		kept := value
		value = nil // or the tape machine copies into it, whatever the op
		testkit.Must(t, gorgonia.Let(in[0], dense.From(s.dtype, []float64{3, 4}, 2, 1)))
		if machine.Reset(); s.lisp {
			machine = gorgonia.NewLispMachine(out.Graph(), gorgonia.ExecuteFwdOnly())
		}
		testkit.Must(t, machine.RunAll())
		testkit.Near(t, "the first value", elements(t, kept), []float64{1, 2, 2, 4}, 0)
		testkit.Near(t, "the second value", elements(t, value), []float64{9, 12, 12, 16}, 0)
	})
}

func TestASecondDerivativeIsAnError(t *testing.T) {
	build := func() (x, penalty *gorgonia.Node) {
		in, cost := exact.graph(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return squared(nodes.Gram(kernel.Gaussian{Sigma: 1}, in[0], in[1]))
		}, []*tensor.Dense{random(seeded(1), 1, 3, 2), random(seeded(2), 1, 4, 2)})
		grads, err := gorgonia.Grad(cost, in[0])
		testkit.Must(t, err)
		return in[1], gorgonia.Must(gorgonia.Add(cost, gorgonia.Must(squared(grads[0], nil))))
	}
	centers, penalty := build()
	_, err := gorgonia.Grad(penalty, centers)
	testkit.Fails(t, err, "no second derivative")
	_, penalty = build()
	testkit.Fails(t, gorgonia.NewLispMachine(penalty.Graph().ExactSubgraphRoots(penalty)).RunAll(), "no second derivative")
}
