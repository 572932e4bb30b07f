package forward

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Wiring is layers that were added to a graph only to see how they connect, which holds for a user's layers as for ours.
type Wiring struct {
	*scope.State
	Inputs gorgonia.Nodes // of each layer
	Output *gorgonia.Node
}

// Wire adds layers to a graph of one row.
func Wire(layers []nodes.Layer, dt tensor.Dtype, rowShape []int) (w Wiring, err error) {
	err = replay.Build(func() (err error) {
		g := gorgonia.NewGraph()
		s := nodes.Inference(g)
		w.State, w.Output = (*scope.State)(s), replay.Variable(g, "x", dense.Zeros(dt, dense.Batch(1, rowShape)...))
		for i := 0; i < len(layers) && err == nil; i++ {
			w.Inputs = append(w.Inputs, w.Output)
			w.Output, err = s.Apply(w.Output, layers[i])
		}
		return err
	})
	return w, err
}

// Fixed reports whether training leaves a node as it is.
func (w Wiring) Fixed(n *gorgonia.Node) bool {
	return !slices.ContainsFunc(replay.Below(nil, n), w.Learnables().Contains)
}
