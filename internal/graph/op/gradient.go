package op

import (
	"fmt"
	"slices"

	"github.com/chewxy/hm"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A layout places the wanted gradients of an op's inputs in one buffer.
type layout struct {
	size   int      // in elements
	ranges [][2]int // in bytes; empty for a gradient that is not wanted
}

func (o *Op) layout(wanted func(input int) bool) layout {
	const alignment = 16 // elements, so that each gradient starts a cache line
	l, width := layout{ranges: make([][2]int, o.variables)}, int(o.dtype.Size())
	for i := range o.variables {
		if size := dense.Size(o.shapes[i]); wanted(i) {
			l.ranges[i] = [2]int{l.size * width, (l.size + size) * width}
			l.size += simd.RoundUp(size, alignment)
		}
	}
	l.size = max(l.size, alignment)
	return l
}

// of returns nil for a gradient that is not wanted.
func (l layout) of(input int, packed []byte) []byte {
	from, to := l.ranges[input][0], l.ranges[input][1]
	if from == to {
		return nil
	}
	return packed[from:to:to]
}

func everyInput(int) bool { return true }

// gradientOp is what the nodes of a gradient share: they claim a gradient of their own, in order to refuse it.
// Otherwise Gorgonia would take a second derivative through them as zero.
type gradientOp struct {
	signature
	of *Op
}

func (*gradientOp) DiffWRT(inputs int) []bool { return slices.Repeat([]bool{true}, inputs) }

func (g *gradientOp) SymDiff(gorgonia.Nodes, *gorgonia.Node, *gorgonia.Node) (gorgonia.Nodes, error) {
	return nil, g.refusal()
}

func (g *gradientOp) DoDiff(gorgonia.ExecutionContext, gorgonia.Nodes, *gorgonia.Node) error {
	return g.refusal()
}

func (g *gradientOp) refusal() error { return errors.Errorf("%s has no second derivative", g.of.name) }

// IsGradient reports whether an op is part of the gradient of one of this package's, whose forward pass it needs.
func IsGradient(o gorgonia.Op) bool {
	_, is := o.(*backwardOp)
	return is
}

// backwardOp computes the gradients of an op, packed into one vector. Its inputs are the op's, then
// the upstream gradient, then the op's output, which says which forward pass they belong to.
type backwardOp struct {
	gradientOp
	inputs gorgonia.Nodes
}

// layout leaves out what is not wanted. SymDiff is not told that, but by now the wanted inputs have a Deriv.
func (b *backwardOp) layout() layout {
	return b.of.layout(func(i int) bool { return b.inputs[i].Deriv() != nil })
}

func (b *backwardOp) Do(values ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer b.of.explain(&err)
	n, l := len(b.inputs), b.layout()
	packed, err := b.of.backward(values[:n], values[n], values[n+1], l)
	if err != nil {
		return nil, err
	}
	return dense.Over(b.of.dtype, packed, l.size), nil
}

// pickOp returns one of a backwardOp's gradients.
type pickOp struct {
	gradientOp
	from  *backwardOp
	index int
	zeros []byte // stand in for a gradient that is not wanted, since the tape machine runs its node all the same
}

func (p *pickOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	packed, err := Tensor(values[0])
	if err != nil {
		return nil, err
	}
	grad := p.from.layout().of(p.index, packed.Raw)
	if grad == nil {
		p.of.mutex.Lock()
		defer p.of.mutex.Unlock()
		grad = buffer(&p.zeros, p.of.exclusive(), p.of.dtype, dense.Size(p.of.shapes[p.index]))
	}
	return ValueOver(p.of.dtype, grad, p.of.shapes[p.index]), nil
}

// SymDiff implements gorgonia.SDOp, for the tape machine.
func (o *Op) SymDiff(inputs gorgonia.Nodes, output, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	if err := o.CheckGradient(); err != nil {
		return nil, err
	}
	o.expectBackward()
	children, packed := append(slices.Clone(inputs), grad, output), tensor.Shape{o.layout(everyInput).size}
	var types []hm.Type
	for _, child := range children {
		types = append(types, child.Type())
	}
	types = append(types, tensorType(o.dtype, packed))
	backward := &backwardOp{gradientOp{signature{"∇" + o.name, o.key, types, packed}, o}, slices.Clone(inputs)}
	node, err := gorgonia.ApplyOp(backward, children...)
	if err != nil {
		return nil, err
	}
	if earlier, ok := node.Op().(*backwardOp); ok {
		backward = earlier // the graph may have merged the node with one that it had
	}
	grads := make(gorgonia.Nodes, len(inputs))
	for i, in := range inputs[:o.variables] {
		s := signature{fmt.Sprintf("∂%s/∂%d", o.name, i), o.key, []hm.Type{node.Type(), in.Type()}, in.Shape()}
		if grads[i], err = gorgonia.ApplyOp(&pickOp{gradientOp: gradientOp{s, o}, from: backward, index: i}, node); err != nil {
			return nil, err
		}
	}
	return grads, nil
}

// DoDiff implements gorgonia.ADOp, for the Lisp machine: it adds to each input's gradient.
func (o *Op) DoDiff(_ gorgonia.ExecutionContext, inputs gorgonia.Nodes, output *gorgonia.Node) (err error) {
	defer o.explain(&err)
	if o.final {
		return errors.New("it has no gradient")
	}
	o.expectBackward()
	upstream, err := output.Grad()
	if err != nil {
		return err
	}
	values := make([]gorgonia.Value, len(inputs))
	for i, in := range inputs {
		values[i] = in.Value()
	}
	l := o.layout(everyInput)
	packed, err := o.backward(values, upstream, output.Value(), l)
	for i := 0; i < o.variables && err == nil; i++ {
		err = AddToGradient(inputs[i], l.of(i, packed))
	}
	return err
}

// AddToGradient adds some elements to the gradient that a node holds.
func AddToGradient(n *gorgonia.Node, grad []byte) error {
	value, err := n.Grad()
	if err != nil {
		return err
	}
	if t, ok := value.(*tensor.Dense); ok {
		if own, err := dense.Contiguous(t); err == nil && own != t {
			return errors.New("the Lisp machine cannot hold the gradient of a view or a transposed tensor: materialise it first")
		}
	}
	total, err := Elements(value, n.Dtype(), n.Shape())
	switch {
	case err != nil:
		return err
	case n.Dtype() == tensor.Float32:
		elementwise.Add(dense.Cast[float32](total), dense.Cast[float32](total), dense.Cast[float32](grad))
	default:
		elementwise.Add(dense.Cast[float64](total), dense.Cast[float64](total), dense.Cast[float64](grad))
	}
	return nil
}
