package replay

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Program computes nodes in inference mode by calling their ops in order, which
// costs a tenth of a machine's overhead. One Program serves one goroutine.
type Program struct {
	steps   []step
	values  []gorgonia.Value // the inputs', then the other nodes'
	outputs []int
}

type step struct {
	node *gorgonia.Node
	op   gorgonia.Op // nil for a variable, which is read at each run
	args []int
	slot int
}

// Compile prepares to compute outputs from inputs. Passing constants promises that no variable will change again.
func Compile(inputs, outputs gorgonia.Nodes, constants *op.Constants) (*Program, error) {
	p, slots := &Program{}, map[*gorgonia.Node]int{}
	for i, in := range inputs {
		slots[in] = i
	}
	for _, n := range Below(inputs.Contains, outputs...) {
		if inputs.Contains(n) {
			continue
		}
		s := step{node: n, slot: len(inputs) + len(p.steps)}
		children := Children(n)
		for _, child := range children {
			s.args = append(s.args, slots[child])
		}
		varies := func(n *gorgonia.Node) bool { return !n.IsVar() || inputs.Contains(n) }
		own, ours := n.Op().(*op.Op)
		switch {
		case ours && slices.ContainsFunc(children[1:], varies):
			s.op = own.Private(op.Inference, nil)
		case ours:
			s.op = own.Private(op.Inference, constants)
		case !n.IsVar():
			var err error
			if s.op, err = copyOp(n.Op(), op.Inference); err != nil {
				return nil, err
			}
			if norm, ok := s.op.(*gorgonia.BatchNormOp); ok {
				s.op = measuringNorm{norm}
			}
		}
		slots[n], p.steps = s.slot, append(p.steps, s)
	}
	p.values = make([]gorgonia.Value, len(inputs)+len(p.steps))
	for _, n := range outputs {
		p.outputs = append(p.outputs, slots[n])
	}
	return p, nil
}

// Run returns the outputs, a scalar as a tensor of one element. They last until the next run.
func (p *Program) Run(inputs ...*tensor.Dense) (outputs []*tensor.Dense, err error) {
	defer recoverTo(&err)
	for i, in := range inputs {
		p.values[i] = in
	}
	var args []gorgonia.Value
	for _, s := range p.steps {
		if s.op == nil {
			if p.values[s.slot] = s.node.Value(); p.values[s.slot] == nil {
				return nil, errors.Errorf("the variable %q has no value, and is not among the inputs", s.node.Name())
			}
			continue
		}
		args = args[:0]
		for _, slot := range s.args {
			args = append(args, p.values[slot])
		}
		if p.values[s.slot], err = s.op.Do(args...); err != nil {
			return nil, err
		}
	}
	for _, slot := range p.outputs {
		t, err := op.Tensor(p.values[slot])
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, t)
	}
	return outputs, nil
}
