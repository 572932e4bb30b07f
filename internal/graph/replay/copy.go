package replay

import (
	"reflect"

	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
)

// Copy rebuilds some outputs in g, for training. It stops at the nodes that copies already maps to nodes of g, and adds
// every other to it. A variable's copy shares its elements, so training the copy trains the original.
func Copy(g *gorgonia.ExprGraph, copies map[*gorgonia.Node]*gorgonia.Node, outputs ...*gorgonia.Node) {
	for _, n := range Below(func(n *gorgonia.Node) bool { return copies[n] != nil }, outputs...) {
		children := Children(n)
		for i, child := range children {
			children[i] = copies[child]
		}
		switch {
		case copies[n] != nil:
		case n.IsVar():
			copies[n] = Like(g, n, gorgonia.WithName(n.Name()), gorgonia.WithValue(n.Value()))
		case children == nil:
			copies[n] = Like(g, n, gorgonia.WithName(n.Name()), gorgonia.WithOp(n.Op()))
		default:
			copies[n] = Like(g, n, gorgonia.WithOp(copyOp(n.Op())), gorgonia.WithChildren(children))
		}
	}
}

// Like adds a node to g that has another's type and shape.
func Like(g *gorgonia.ExprGraph, n *gorgonia.Node, options ...gorgonia.NodeConsOpt) *gorgonia.Node {
	return gorgonia.NewUniqueNode(append([]gorgonia.NodeConsOpt{gorgonia.In(g), gorgonia.WithType(n.Type()), gorgonia.WithShape(n.Shape()...)}, options...)...)
}

// copyOp returns an op that has a mode of its own, and shares any running statistics.
func copyOp(o gorgonia.Op) gorgonia.Op {
	if own, ok := o.(*op.Op); ok {
		return own.Fresh()
	}
	original := reflect.ValueOf(o)
	if _, modal := o.(gorgonia.TrainModeOp); !modal || original.Kind() != reflect.Pointer {
		return o
	}
	shallow := reflect.New(original.Type().Elem())
	shallow.Elem().Set(original.Elem())
	return shallow.Interface().(gorgonia.Op)
}
