package train

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// machine is a tape machine that computes a cost and the wanted gradients, and nothing else.
type machine struct {
	tape        gorgonia.VM
	cost        *gorgonia.Node
	weights     []gorgonia.ValueGrad
	tensors     []*tensor.Dense // the weights, then the statistics
	hadGradient bool            // some gradient has been other than zero
}

func newMachine(p Problem) (*machine, error) {
	m := &machine{weights: gorgonia.NodesToValueGrads(p.Weights)}
	for _, n := range p.Weights {
		t, err := inPlace(n.Value())
		if err != nil {
			return nil, errors.Wrapf(err, "weight %q", n.Name())
		}
		m.tensors = append(m.tensors, t)
	}
	statistics := replay.Statistics(replay.Below(nil, p.Cost))
	m.tensors = append(m.tensors, statistics...)
	if !p.Cost.IsScalar() {
		return nil, errors.Errorf("the cost has shape %v, but must be a scalar", p.Cost.Shape())
	}
	return m, replay.Build(func() (err error) {
		// A stock op's value may be overwritten in the backward pass. This copy's is not.
		if m.cost, err = op.WeightedSum([]float64{1}, p.Cost); err != nil {
			return err
		}
		grads, err := gorgonia.Grad(m.cost, p.Weights...)
		if err != nil {
			return errors.Wrap(err, "taking the gradient")
		}
		g := m.cost.Graph()
		program, registers, err := gorgonia.CompileFunction(g, p.Weights, append(grads, m.cost))
		if err != nil {
			return errors.Wrap(err, "compiling the graph")
		}
		defer replay.KeepTrained(statistics)()
		m.tape = gorgonia.NewTapeMachine(g,
			gorgonia.WithPrecompiled(program, registers), gorgonia.BindDualValues(p.Weights...), gorgonia.WithEngine(adder{}))
		return nil
	})
}

func (m *machine) step(solver gorgonia.Solver) (cost float64, err error) {
	m.tape.Reset()
	if err := m.tape.RunAll(); err != nil {
		if hiding, ok := err.(interface{ Err() error }); ok { // the machine's error has no Unwrap
			err = hiding.Err()
		}
		return 0, err
	}
	value, err := op.Tensor(m.cost.Value())
	if err != nil {
		return 0, err
	}
	if cost = dense.Float64s(value)[0]; !simd.Finite(cost) {
		return cost, ErrDiverged
	}
	m.hadGradient = m.hadGradient || m.eachGrad(func(grad *tensor.Dense) bool {
		return slices.ContainsFunc(dense.Float64s(grad), func(g float64) bool { return g != 0 })
	})
	if err := solver.Step(m.weights); err != nil {
		return 0, errors.Wrapf(err, "the solver, a %T", solver)
	}
	if _, zeroes := solver.(*Adam); !zeroes {
		// Gradients add up from run to run, which a solver of the user's own may not know.
		m.eachGrad(func(grad *tensor.Dense) bool { clear(grad.Raw); return false })
	}
	return cost, nil
}

// eachGrad reports whether visit returned true for some gradient.
func (m *machine) eachGrad(visit func(*tensor.Dense) bool) bool {
	return slices.ContainsFunc(m.weights, func(w gorgonia.ValueGrad) bool {
		value, err := w.Grad()
		if err != nil {
			return false // the solver reports it
		}
		grad, err := op.Tensor(value)
		return err == nil && visit(grad)
	})
}

func (m *machine) close() { _ = m.tape.Close() } // a tape machine's Close cannot fail

// shrink multiplies every weight by a factor.
func (m *machine) shrink(factor float64) {
	for _, t := range m.tensors[:len(m.weights)] {
		if t.Dtype() == tensor.Float32 {
			simd.For[float32]().Affine(dense.Floats[float32](t), dense.Floats[float32](t), 0, float32(factor), 0)
		} else {
			floats.Scale(factor, dense.Floats[float64](t))
		}
	}
}
