package main

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const rate = 0.01

// ownLoop is one epoch of the usual Gorgonia training loop. Kernel layers change nothing in it.
func ownLoop(n *network, data *dataset.Set) error {
	batch, classes := n.scores.Shape()[0], n.scores.Shape()[1]
	oneHot := make([]float32, batch*classes)
	targets := gorgonia.NodeFromAny(n.images.Graph(), tensor.New(tensor.WithShape(batch, classes), tensor.WithBacking(oneHot)), gorgonia.WithName("targets"))
	cost := must(nodes.CrossEntropy(n.scores, targets))
	vm, err := machine.New(gorgonia.Nodes{cost}, n.weights)
	if err != nil {
		return err
	}
	solver, order := gorgonia.NewAdamSolver(gorgonia.WithLearnRate(rate)), rand.New(rand.NewPCG(1, 1)).Perm(data.Len())
	for rows := range slices.Chunk(order[:data.Len()/batch*batch], batch) {
		some := data.Select(rows)
		clear(oneHot)
		for i, label := range some.Labels {
			oneHot[i*classes+label] = 1
		}
		if err := n.run(vm, some); err != nil {
			return err
		}
		if err := solver.Step(gorgonia.NodesToValueGrads(n.weights)); err != nil {
			return err
		}
	}
	return nil
}

// partByPart names the two nodes at which the graph is cut. The trained weights end up in the graph itself.
func partByPart(n *network, data *dataset.Set) error {
	_, err := layerwise.TrainGraph(context.Background(), data, layerwise.Graph{
		Input: n.images, Output: n.scores, Weights: n.weights,
		Cuts:  []layerwise.Cut{{Node: n.first}, {Node: n.second}},
		Train: train.Config{Epochs: 1, Rate: 3 * rate},
	}, layerwise.Options{})
	return err
}

func (n *network) run(vm gorgonia.VM, some *dataset.Set) error {
	if err := gorgonia.Let(n.images, some.X); err != nil {
		return err
	}
	vm.Reset()
	return vm.RunAll()
}
