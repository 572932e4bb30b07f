// Package replay runs part of a graph without a machine, or copies part of it into another.
// Either way the original keeps its values, its modes and its statistics.
package replay

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/ops"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

var building sync.Mutex

// Build runs build, which adds nodes to graphs, one caller at a time: Gorgonia counts some nodes in a global.
// Gorgonia reports some mistakes by panicking, and those become errors.
func Build(build func() error) (err error) {
	building.Lock()
	defer building.Unlock()
	defer recoverTo(&err)
	return build()
}

func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.Errorf("gorgonia panicked: %v", cause)
	}
}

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
func copyOp(op gorgonia.Op, mode ops.Mode) (gorgonia.Op, error) {
	if own, ok := op.(*ops.Op); ok {
		return own.Fresh(mode), nil
	}
	original := reflect.ValueOf(op)
	if _, modal := op.(gorgonia.TrainModeOp); !modal || original.Kind() != reflect.Pointer {
		return op, nil
	}
	// The copy has a mode of its own, and shares any running statistics.
	shallow := reflect.New(original.Type().Elem())
	shallow.Elem().Set(original.Elem())
	op = shallow.Interface().(gorgonia.Op)
	if mode == ops.Inference {
		return op, op.(gorgonia.TrainModeOp).SetTraining(false)
	}
	return op, nil
}

// Statistics returns the running means and variances of the batch normalisations among nodes.
func Statistics(nodes gorgonia.Nodes) []*tensor.Dense {
	var all []*tensor.Dense
	for _, n := range nodes {
		switch op := n.Op().(type) {
		case *gorgonia.BatchNormOp:
			mean, variance := op.Stats()
			all = append(all, mean.(*tensor.Dense), variance.(*tensor.Dense))
		case *ops.Op:
			all = append(all, op.Statistics()...)
		}
	}
	return all
}
