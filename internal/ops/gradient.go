package ops

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// final is an op that has no gradient of its own.
type final struct{ signature }

func (*final) DiffWRT(inputs int) []bool { return make([]bool, inputs) }

func (f *final) SymDiff(gorgonia.Nodes, *gorgonia.Node, *gorgonia.Node) (gorgonia.Nodes, error) {
	return nil, errors.Errorf("%s has no second derivative", f.name)
}

// backwardOp computes the gradients of an op. Its inputs are the op's, then the upstream gradient, then
// the op's output, which is there only to run first. Its own value is a token that orders the picks after it.
type backwardOp struct {
	final
	of     *Op
	inputs gorgonia.Nodes
	grads  []*tensor.Dense
}

func (b *backwardOp) Do(values ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer b.of.explain(&err)
	n := len(b.inputs)
	// SymDiff is not told which gradients are wanted, but by now those inputs have a Deriv.
	err = b.run(values[:n], values[n], func(i int) bool { return b.inputs[i].Deriv() != nil })
	return b.of.engine.token(), err
}

func (b *backwardOp) run(inputs []gorgonia.Value, upstream gorgonia.Value, wanted func(int) bool) error {
	grads := make([]*tensor.Dense, len(inputs))
	for i := range b.of.variables {
		if wanted(i) {
			grads[i] = b.grad(i)
		}
	}
	return b.of.engine.backward(b.of, inputs, upstream, grads)
}

func (b *backwardOp) grad(i int) *tensor.Dense {
	if b.grads == nil {
		b.grads = make([]*tensor.Dense, b.of.variables)
	}
	if b.grads[i] == nil {
		b.grads[i] = b.of.engine.zeros(b.of.shapes[i])
	}
	return b.grads[i]
}

// pickOp returns one of a backwardOp's gradients.
type pickOp struct {
	final
	from  *backwardOp
	index int
}

func (p *pickOp) Do(...gorgonia.Value) (gorgonia.Value, error) {
	return p.from.of.engine.value(p.from.grad(p.index), p.result), nil
}

// SymDiff implements gorgonia.SDOp, for the tape machine.
func (op *Op) SymDiff(inputs gorgonia.Nodes, output, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	op.differentiated = true
	children := append(slices.Clone(inputs), grad, output)
	backward := &backwardOp{of: op, inputs: slices.Clone(inputs)}
	backward.signature = newSignature("∇"+op.name, op.key, children, output.Dtype(), tensor.ScalarShape())
	node, err := gorgonia.ApplyOp(backward, children...)
	if err != nil {
		return nil, err
	}
	if earlier, ok := node.Op().(*backwardOp); ok {
		backward = earlier // the graph may have merged the node with one that it had
	}
	grads := make(gorgonia.Nodes, len(inputs))
	for i, in := range inputs[:op.variables] {
		pick := &pickOp{from: backward, index: i}
		pick.signature = newSignature(fmt.Sprintf("∂%s/∂%d", op.name, i), op.key, gorgonia.Nodes{node}, in.Type(), in.Shape())
		if grads[i], err = gorgonia.ApplyOp(pick, node); err != nil {
			return nil, err
		}
	}
	return grads, nil
}

// DoDiff implements gorgonia.ADOp, for the Lisp machine: it adds to each input's gradient.
func (op *Op) DoDiff(_ gorgonia.ExecutionContext, inputs gorgonia.Nodes, output *gorgonia.Node) (err error) {
	defer op.explain(&err)
	if op.lisp == nil {
		op.lisp, op.differentiated = &backwardOp{of: op}, true
	}
	upstream, err := output.Grad()
	if err != nil {
		return err
	}
	values := make([]gorgonia.Value, len(inputs))
	for i, in := range inputs {
		values[i] = in.Value()
	}
	if err := op.lisp.run(values, upstream, func(int) bool { return true }); err != nil {
		return err
	}
	for i, in := range inputs[:op.variables] {
		total, err := in.Grad()
		if err != nil {
			return err
		}
		if err := op.engine.accumulate(total, op.lisp.grad(i)); err != nil {
			return err
		}
	}
	return nil
}
