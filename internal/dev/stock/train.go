package stock

import (
	"context"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Train is the usual Gorgonia loop, on cross-entropy.
func (n *Network) Train(solver gorgonia.Solver, steps int) error {
	batch, classes := n.Top.Shape()[0], n.Top.Shape()[1]
	oneHot := make([]float32, batch*classes)
	targets := gorgonia.NodeFromAny(n.Input.Graph(), dense.Of(oneHot, batch, classes), gorgonia.WithName("targets"))
	if _, err := gorgonia.Grad(must(nodes.CrossEntropy(n.Top, targets)), n.Weights...); err != nil {
		return err
	}
	machine := gorgonia.NewTapeMachine(n.Input.Graph(), gorgonia.BindDualValues(n.Weights...))
	var order []int
	for range steps {
		if len(order) < batch {
			order = n.rng.Perm(n.data.Len())
		}
		some := n.data.Select(order[:batch])
		order = order[batch:]
		clear(oneHot)
		for i, label := range some.Labels {
			oneHot[i*classes+label] = 1
		}
		if err := gorgonia.Let(n.Input, dense.As(tensor.Float32, some.X)); err != nil {
			return err
		}
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			return err
		}
		if err := solver.Step(gorgonia.NodesToValueGrads(n.Weights)); err != nil {
			return err
		}
	}
	return nil
}

// TrainParts trains with layerwise.TrainGraph, under the default kernel at each cut. With no cuts that is backpropagation.
func (n *Network) TrainParts(ctx context.Context, c train.Config, cuts ...*gorgonia.Node) error {
	g := layerwise.Graph{Input: n.Input, Output: n.Top, Weights: n.Weights, Train: c}
	for _, cut := range cuts {
		g.Cuts = append(g.Cuts, layerwise.Cut{Node: cut})
	}
	_, err := layerwise.TrainGraph(ctx, n.data, g, layerwise.Options{Seed: n.rng.Uint64()})
	return err
}

// Scores returns the outputs, without dropout, for the whole batches in x.
func (n *Network) Scores(x *tensor.Dense) (scores []float64, err error) {
	program, err := replay.Compile(gorgonia.Nodes{n.Input}, gorgonia.Nodes{n.Top}, nil)
	if err != nil {
		return nil, err
	}
	batch := n.Input.Shape()[0]
	for from := 0; from+batch <= dense.Len(x); from += batch {
		values, err := program.Run(dense.As(tensor.Float32, dense.Clone(dense.Rows(x, from, from+batch))))
		if err != nil {
			return nil, err
		}
		scores = append(scores, dense.Float64s(values[0])...)
	}
	return scores, nil
}

// Error returns the percentage of the rows in test's whole batches that the network gets wrong.
func (n *Network) Error(test *dataset.Set) (float64, error) {
	scores, err := n.Scores(test.X)
	var rows, wrong int
	for row := range slices.Chunk(scores, n.Top.Shape()[1]) {
		if floats.MaxIdx(row) != test.Labels[rows] {
			wrong++
		}
		rows++
	}
	return 100 * float64(wrong) / float64(rows), err
}
