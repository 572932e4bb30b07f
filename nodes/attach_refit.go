package nodes

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A layer that is attached with no sample cannot know the shapes that a sample decides, such as the number of centres.
// When its graph is restored, its nodes take the file's shapes in place, since the user holds them by then.

func (a attachment) offerRefit() {
	for _, n := range slices.Backward(a.nodes) {
		if o, ours := n.Op().(*op.Op); ours && n != a.below {
			o.Refit = a.refit
			return
		}
	}
}

// refit applies the layer with other tensors to a spare graph, whose nodes show what its own must become.
func (a attachment) refit(saved map[*gorgonia.Node]*tensor.Dense) (nodes gorgonia.Nodes, commit func()) {
	others := map[**tensor.Dense]*tensor.Dense{}
	for _, field := range Tensors(a.layer) {
		for _, n := range a.nodes {
			if saved[n] != nil && replay.Memory(n) == &(*field).Raw[0] {
				others[field] = saved[n]
			}
		}
	}
	for field, t := range others {
		defer func(own *tensor.Dense) { *field = own }(*field)
		*field = t
	}
	g := gorgonia.NewGraph()
	spare, err := a.apply(Training(g, 0), replay.Like(g, a.below))
	if err != nil || !a.canBecome(spare, saved) {
		return nil, nil
	}
	return a.nodes, func() {
		for field, t := range others {
			*field = t
		}
		for inner := range Walk(a.layer) {
			if d := Describe(inner); d.Ints["count"] != nil && others[d.Tensors["centers"]] != nil {
				*d.Ints["count"] = dense.Len(*d.Tensors["centers"])
			}
		}
		a.become(spare, saved)
	}
}

func sameShape(a, b *gorgonia.Node) bool { return slices.Equal(a.Shape(), b.Shape()) }

func (a attachment) canBecome(spare gorgonia.Nodes, saved map[*gorgonia.Node]*tensor.Dense) bool {
	return slices.EqualFunc(a.nodes, spare, func(n, other *gorgonia.Node) bool {
		if saved[n] != nil {
			return slices.Equal(other.Shape(), saved[n].Shape()) && n.Dims() == other.Dims()
		}
		_, ours := n.Op().(*op.Op)
		return sameShape(n, other) || ours && n != a.nodes[len(a.nodes)-1]
	})
}

func (a attachment) become(spare gorgonia.Nodes, saved map[*gorgonia.Node]*tensor.Dense) {
	for i, n := range a.nodes {
		if o, ours := n.Op().(*op.Op); ours && n != a.below && !o.Suits(op.Operands(replay.Children(spare[i]))) {
			o.Become(spare[i].Op().(*op.Op))
		}
		gorgonia.WithShape(spare[i].Shape()...)(n)
		if t := saved[n]; t != nil {
			gorgonia.WithValue(spare[i].Value())(n)
			if replay.Gradient(n) != nil {
				gorgonia.WithGrad(dense.Zeros(t.Dtype(), t.Shape()...))(n)
			}
		}
	}
}
