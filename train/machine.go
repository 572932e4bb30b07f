package train

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/machine"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A stepper computes a cost and its gradients, and has a solver step on them.
type stepper struct {
	*machine.Machine
	cost        *gorgonia.Node
	weights     gorgonia.Nodes
	tensors     []*tensor.Dense // the weights, then the statistics
	hadGradient bool            // some gradient has been other than zero
}

func newStepper(p Problem) (*stepper, error) {
	m := &stepper{cost: p.Cost, weights: replay.Distinct(p.Weights)}
	for _, n := range m.weights {
		t, err := inPlace(n.Value())
		if err != nil {
			return nil, errors.Wrapf(err, "weight %q", n.Name())
		}
		m.tensors = append(m.tensors, t)
	}
	m.tensors = append(m.tensors, replay.Statistics(replay.Below(nil, p.Cost))...)
	vm, err := machine.New(gorgonia.Nodes{p.Cost}, m.weights)
	if err != nil {
		return nil, errors.Unwrap(err) // without the name of a function that the user did not call
	}
	m.Machine = vm.(*machine.Machine)
	m.clearGrads()
	return m, nil
}

func (m *stepper) step(solver gorgonia.Solver) (cost float64, err error) {
	if err := m.RunAll(); err != nil {
		return 0, err
	}
	value, err := op.Tensor(m.cost.Value())
	if err != nil {
		return 0, err
	}
	if cost = dense.Float64s(value)[0]; !simd.Finite(cost) {
		return cost, ErrDiverged
	}
	m.hadGradient = m.hadGradient || slices.ContainsFunc(m.weights, hasGradient)
	if err := solver.Step(gorgonia.NodesToValueGrads(m.weights)); err != nil {
		return 0, errors.Wrapf(err, "the solver, a %T", solver)
	}
	if _, zeroes := solver.(*Adam); !zeroes {
		m.clearGrads() // they add up from run to run, which a solver of the user's own may not know
	}
	return cost, nil
}

func hasGradient(w *gorgonia.Node) bool {
	grad, err := op.Tensor(replay.Gradient(w))
	return err == nil && slices.ContainsFunc(dense.Float64s(grad), func(g float64) bool { return g != 0 })
}

func (m *stepper) clearGrads() {
	for _, w := range m.weights {
		if grad, err := op.Tensor(replay.Gradient(w)); err == nil {
			clear(grad.Raw)
		}
	}
}

// shrink multiplies every weight by a factor.
func (m *stepper) shrink(factor float64) {
	for _, t := range m.tensors[:len(m.weights)] {
		if t.Dtype() == tensor.Float32 {
			elementwise.Scale(dense.Floats[float32](t), dense.Floats[float32](t), float32(factor))
		} else {
			elementwise.Scale(dense.Floats[float64](t), dense.Floats[float64](t), factor)
		}
	}
}
