// Package replay walks a graph, or copies part of it into another. The original keeps its values, its modes and its statistics.
package replay

import (
	"fmt"
	"reflect"
	"slices"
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

// Children returns the nodes that n is computed from, in order. It reads the node's own list: the graph's From
// answers for another node once any has been removed, as gorgonia.Log removes a sum that it rewrites.
func Children(n *gorgonia.Node) (children gorgonia.Nodes) {
	for _, child := range reflect.ValueOf(n).Elem().FieldByName("children").Seq2() {
		children = append(children, (*gorgonia.Node)(child.UnsafePointer()))
	}
	return children
}

// Below returns the outputs and all that they are computed from, children first. It does not look beneath a node that is a leaf.
func Below(leaf func(*gorgonia.Node) bool, outputs ...*gorgonia.Node) gorgonia.Nodes {
	return PostOrder(outputs, func(n *gorgonia.Node) []*gorgonia.Node {
		if leaf != nil && leaf(n) {
			return nil
		}
		return Children(n)
	})
}

// PostOrder returns some roots and all that lies beneath them, each once and after its children.
func PostOrder[T comparable](roots []T, children func(T) []T) (order []T) {
	seen := map[T]bool{}
	var visit func([]T)
	visit = func(all []T) {
		for _, n := range all {
			if !seen[n] {
				seen[n] = true
				visit(children(n))
				order = append(order, n)
			}
		}
	}
	visit(roots)
	return order
}

// Above reports which of some nodes, given children first, are among the sources or are computed from them.
func Above(nodes gorgonia.Nodes, sources ...*gorgonia.Node) map[*gorgonia.Node]bool {
	above := map[*gorgonia.Node]bool{}
	for _, n := range sources {
		above[n] = true
	}
	for _, n := range nodes {
		above[n] = above[n] || slices.ContainsFunc(Children(n), func(child *gorgonia.Node) bool { return above[child] })
	}
	return above
}

// Distinct drops the repeats from a list, such as the weights of a layer that is attached twice.
func Distinct(nodes gorgonia.Nodes) gorgonia.Nodes {
	return Below(func(*gorgonia.Node) bool { return true }, nodes...)
}

// Gradient returns the one that a variable holds as its own, or nil. Without that, Grad answers with the value of its Deriv.
func Gradient(n *gorgonia.Node) gorgonia.Value {
	if own, err := n.Grad(); err == nil && (n.Deriv() == nil || own != n.Deriv().Value()) {
		return own
	}
	return nil
}

// Describe names a node in an error. It keeps the name short: that of an op spells out all that it is computed from.
func Describe(n *gorgonia.Node) string { return fmt.Sprintf("%.60q %v", n.Name(), n.Shape()) }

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
