package replay

import (
	"fmt"
	"strings"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Variable adds an input node that holds t's elements, under a name that no other node has.
// It gets a header of its own, because machines write to the headers that they are given.
func Variable(g *gorgonia.ExprGraph, name string, t *tensor.Dense) *gorgonia.Node {
	return gorgonia.NewTensor(g, t.Dtype(), t.Dims(), gorgonia.WithShape(t.Shape()...),
		gorgonia.WithName(fmt.Sprintf("%s#%d", name, len(g.AllNodes()))),
		gorgonia.WithValue(dense.Over(t.Dtype(), t.Raw, t.Shape()...)))
}

// BaseName returns a node's name without the number that [Variable] gave it, and whether it had one.
func BaseName(n *gorgonia.Node) (name string, numbered bool) {
	if base, numbered := strings.CutSuffix(strings.TrimRight(n.Name(), "0123456789"), "#"); numbered {
		return base, true
	}
	return n.Name(), false
}

// Memory returns the first byte of a node that [Variable] made, and otherwise nil.
func Memory(n *gorgonia.Node) *byte {
	if t, ok := n.Value().(*tensor.Dense); ok && n.IsVar() {
		if _, ours := BaseName(n); ours {
			return &t.Raw[0]
		}
	}
	return nil
}

// Gradient returns the one that a variable holds as its own, or nil. Without that, Grad answers with the value of its Deriv.
func Gradient(n *gorgonia.Node) gorgonia.Value {
	if own, err := n.Grad(); err == nil && (n.Deriv() == nil || own != n.Deriv().Value()) {
		return own
	}
	return nil
}

// Fill writes over a variable's elements, which a layer or a machine may share.
func Fill(n *gorgonia.Node, value *tensor.Dense) error {
	own, err := op.Tensor(n.Value())
	given, isTensor := n.Value().(*tensor.Dense)
	switch {
	case err == nil && (!isTensor || own == given):
		copy(own.Raw, value.Raw)
		return nil
	case n.IsScalar():
		return gorgonia.Let(n, value.Get(0))
	}
	return gorgonia.Let(n, value)
}
