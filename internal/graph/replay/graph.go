// Package replay runs part of a graph without a machine, or copies part of it into another.
// Either way the original keeps its values, its modes and its statistics.
package replay

import (
	"fmt"
	"reflect"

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

// Children returns the nodes that n is computed from, in order.
func Children(n *gorgonia.Node) gorgonia.Nodes {
	var children gorgonia.Nodes
	for from := n.Graph().From(n.ID()); from != nil && from.Next(); {
		children = append(children, from.Node().(*gorgonia.Node))
	}
	return children
}

// Below returns the outputs and all that they are computed from, children first. It does not look beneath a node that is a leaf.
func Below(leaf func(*gorgonia.Node) bool, outputs ...*gorgonia.Node) gorgonia.Nodes {
	var order gorgonia.Nodes
	seen := map[*gorgonia.Node]bool{}
	var visit func(*gorgonia.Node)
	visit = func(n *gorgonia.Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if leaf == nil || !leaf(n) {
			for _, child := range Children(n) {
				visit(child)
			}
		}
		order = append(order, n)
	}
	for _, n := range outputs {
		visit(n)
	}
	return order
}

// copyOp returns an op that can run, in the given mode, without disturbing the original.
func copyOp(o gorgonia.Op, mode op.Mode) (gorgonia.Op, error) {
	if own, ok := o.(*op.Op); ok {
		return own.Fresh(), nil
	}
	original := reflect.ValueOf(o)
	if _, modal := o.(gorgonia.TrainModeOp); !modal || original.Kind() != reflect.Pointer {
		return o, nil
	}
	// The copy has a mode of its own, and shares any running statistics.
	shallow := reflect.New(original.Type().Elem())
	shallow.Elem().Set(original.Elem())
	o = shallow.Interface().(gorgonia.Op)
	if mode == op.Inference {
		return o, o.(gorgonia.TrainModeOp).SetTraining(false)
	}
	return o, nil
}
