package replay

import (
	"math/rand/v2"
	"reflect"

	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
)

// Copy rebuilds output in g, for training. It stops at the nodes that copies already maps to nodes of g, and adds
// every other to it. A variable's copy shares its elements, so training the copy trains the original.
// Dropout draws from the sources that noise returns.
func Copy(g *gorgonia.ExprGraph, output *gorgonia.Node, copies map[*gorgonia.Node]*gorgonia.Node, noise func() *rand.Rand) (*gorgonia.Node, error) {
	for _, n := range Below(func(n *gorgonia.Node) bool { return copies[n] != nil }, output) {
		if copies[n] != nil {
			continue
		}
		children := Children(n)
		for i, child := range children {
			children[i] = copies[child]
		}
		var err error
		if copies[n], err = copyNode(g, n, children, noise); err != nil {
			return nil, err
		}
	}
	return copies[output], nil
}

func copyNode(g *gorgonia.ExprGraph, n *gorgonia.Node, children gorgonia.Nodes, noise func() *rand.Rand) (*gorgonia.Node, error) {
	options := []gorgonia.NodeConsOpt{gorgonia.In(g), gorgonia.WithType(n.Type()), gorgonia.WithShape(n.Shape()...)}
	if len(children) == 0 {
		options = append(options, gorgonia.WithName(n.Name()))
	}
	if n.IsVar() {
		return gorgonia.NewUniqueNode(append(options, gorgonia.WithValue(n.Value()))...), nil
	}
	if rate, ok := stockDropoutRate(n.Op()); ok {
		return op.Dropout(children[0], rate, noise())
	}
	o, err := copyOp(n.Op(), op.FollowMachine)
	if err != nil {
		return nil, err
	}
	return gorgonia.NewUniqueNode(append(options, gorgonia.WithOp(o), gorgonia.WithChildren(children))...), nil
}

// stockDropoutRate recognises gorgonia.Dropout, which is replaced: it cannot be seeded, and its gradient is wrong unless the rate is 0.5.
func stockDropoutRate(o gorgonia.Op) (float64, bool) {
	if v := reflect.ValueOf(o); v.Type().String() == "*gorgonia.dropoutOp" {
		return v.Elem().FieldByName("probability").Float(), true
	}
	return 0, false
}
