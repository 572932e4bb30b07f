// Package replay walks a graph, or copies part of it into another. The original keeps its values, its modes and its statistics.
package replay

import (
	"fmt"
	"reflect"
	"slices"

	"gorgonia.org/gorgonia"
)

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

// Describe names a node in an error. It keeps the name short: that of an op spells out all that it is computed from.
func Describe(n *gorgonia.Node) string { return fmt.Sprintf("%.60q %v", n.Name(), n.Shape()) }
