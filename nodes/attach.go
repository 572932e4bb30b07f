package nodes

import (
	"slices"

	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An Input is a further input of a graph, and its values for the rows of a sample.
type Input struct {
	Node   *gorgonia.Node
	Sample *tensor.Dense
}

// Attach puts a layer on top of a node of your own graph, and returns its output and the nodes to train.
//
// It first starts the layer from what below computes when sample, of any number of rows, is fed to input. Without
// that, a Gaussian layer's centres lie far from the activations, so it puts out zeros and never learns.
// The graph runs without dropout for this, and is left as it was. Inputs may hold integers. Any that is not
// among more must have been given a value. A nil sample will do for a graph that model.RestoreGraph is about to fill.
//
// If below is computed from weights, which may yet be trained, a radial kernel that is nil or kernel.Relative becomes [Spherical],
// and an [Expansion] then gets a linear map beside it.
// A bandwidth so narrow that the sample's rows are nothing to one another is an error.
// If input and below are vectors, the graph takes one row at a time, and the output is a vector too.
// A layer that is attached again to the same graph has the same nodes to train.
func Attach(
	layer Layer, below, input *gorgonia.Node, sample *tensor.Dense, seed uint64, more ...Input,
) (out *gorgonia.Node, learnables gorgonia.Nodes, err error) {
	defer func() { err = setting.InCall(err, "nodes.Attach") }()
	rng := random.New(seed, random.Sample)
	feed, err := newFeed(below, append([]Input{{input, sample}}, more...))
	if err != nil {
		return nil, nil, err
	}
	activations, err := feed.activations(layer, rng)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(replay.Below(nil, below), func(n *gorgonia.Node) bool { return n.IsVar() && !feed.inputs.Contains(n) }) {
		for inner := range Walk(layer) {
			if f, ok := inner.(scaleFollower); ok {
				f.followScale()
			}
		}
	}
	fresh := unstarted(layer)
	if err := (Sequence{layer}).Start(activations, rng); err != nil {
		return nil, nil, err
	}
	if sample != nil {
		if err := checkBandwidths(layer, fresh, activations, rng); err != nil {
			return nil, nil, err
		}
	}
	a, scope := attachment{layer: layer, below: below, oneRow: feed.oneRow}, Training(below.Graph(), seed)
	if a.nodes, err = a.apply(scope, below); err != nil {
		return nil, nil, err
	}
	if sample == nil {
		a.offerRefit()
	}
	return a.nodes[len(a.nodes)-1], scope.Learnables(), nil
}

// An attachment is a layer on top of a node.
type attachment struct {
	layer  Layer
	below  *gorgonia.Node
	oneRow bool
	nodes  gorgonia.Nodes // below and the layer's own, the output last
}

func (a attachment) apply(s *Scope, below *gorgonia.Node) (gorgonia.Nodes, error) {
	apply := func(x *gorgonia.Node) (*gorgonia.Node, error) { return s.Apply(x, a.layer) }
	out, err := asColumn(below)
	if a.oneRow {
		out, err = overRows(below, apply)
	} else if err == nil {
		out, err = apply(out)
	}
	if err != nil {
		return nil, err
	}
	return replay.Below(func(n *gorgonia.Node) bool { return n == below }, out), nil
}
