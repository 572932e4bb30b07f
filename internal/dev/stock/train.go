package stock

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/model"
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
	vm, err := machine.New(gorgonia.Nodes{must(nodes.CrossEntropy(n.Top, targets))}, n.Weights)
	if err != nil {
		return err
	}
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
		if err := vm.RunAll(); err != nil {
			return err
		}
		if err := solver.Step(gorgonia.NodesToValueGrads(n.Weights)); err != nil {
			return err
		}
	}
	return nil
}

// Stepper returns a step of Gorgonia's usual loop, on the data's first batch with random labels, and a cost that is all stock ops.
func (n *Network) Stepper(solver gorgonia.Solver, onTape bool) (step func() error, err error) {
	batch, classes := n.Top.Shape()[0], n.Top.Shape()[1]
	oneHot := make([]float32, batch*classes)
	for row := range batch {
		oneHot[row*classes+n.rng.IntN(classes)] = 1
	}
	targets := gorgonia.NodeFromAny(n.Input.Graph(), dense.Of(oneHot, batch, classes), gorgonia.WithName("targets"))
	cost := must(gorgonia.Neg(must(gorgonia.Mean(must(gorgonia.HadamardProd(must(gorgonia.LogSoftMax(n.Top)), targets))))))
	if _, err := gorgonia.Grad(cost, n.Weights...); err != nil {
		return nil, err
	}
	var vm gorgonia.VM
	if onTape {
		vm = gorgonia.NewTapeMachine(cost.Graph(), gorgonia.BindDualValues(n.Weights...))
	} else if vm, err = machine.New(gorgonia.Nodes{cost}, n.Weights); err != nil {
		return nil, err
	}
	return func() error {
		vm.Reset()
		return cmp.Or(gorgonia.Let(n.Input, dense.Rows(n.data.X, 0, batch)), vm.RunAll(), solver.Step(gorgonia.NodesToValueGrads(n.Weights)))
	}, nil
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
	predict := program.Compile(gorgonia.Nodes{n.Input}, gorgonia.Nodes{n.Top}, nil)
	batch := n.Input.Shape()[0]
	for from := 0; from+batch <= dense.Len(x); from += batch {
		values, err := predict.Run(dense.As(n.Input.Dtype(), dense.Rows(x, from, from+batch)))
		if err != nil {
			return nil, err
		}
		scores = append(scores, dense.Float64s(values[0])...)
	}
	return scores, nil
}

// Model trains a random network's batch normalisations for a step, and makes a regression of it on some rows.
func (n *Network) Model(ctx context.Context, x *tensor.Dense) (*model.Model, error) {
	vm, err := machine.New(gorgonia.Nodes{must(gorgonia.Sum(n.Top))}, n.Weights)
	if err == nil {
		err = cmp.Or(gorgonia.Let(n.Input, dense.Cycle(x, 0, n.Input.Shape()[0])), vm.RunAll())
	}
	if err != nil {
		return nil, err
	}
	return model.FromGraph(ctx, n.Top, n.Input, &dataset.Set{X: x, Targets: dense.Zeros(x.Dtype(), dense.Len(x), n.Top.Shape()[1])})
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
