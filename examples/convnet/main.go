// Convnet trains an ordinary Gorgonia convnet three ways: as it is, with its second convolution and its
// output layer replaced by kernel layers, and then that network a part at a time.
//
//	go run ./examples/convnet FOLDER
//
// FOLDER holds IDX files, such as MNIST's.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const rate = 0.01

var ways = []struct {
	name    string
	kernels bool
	train   func(n *network, data *dataset.Set, epochs int) error
}{
	{"ordinary", false, ownLoop},
	{"with kernel layers", true, ownLoop},
	{"with kernel layers, layer-wise", true, partByPart},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: convnet FOLDER")
	}
	all, _, err := dataset.Read(os.Args[1], dataset.Options{})
	check(err)
	training, held := all.Holdout(all.Len()/10, 1)
	data, test := all.Select(training), all.Select(held)
	for _, way := range ways {
		n, err := newNetwork(data, way.kernels)
		check(err)
		check(way.train(n, data, 1))
		wrong, err := n.errorOn(test)
		check(err)
		fmt.Printf("%s: %.1f%% error\n", way.name, 100*wrong)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// ownLoop is the usual Gorgonia training loop. Kernel layers change nothing in it.
func ownLoop(n *network, data *dataset.Set, epochs int) error {
	classes := len(data.ClassNames())
	oneHot := make([]float32, batch*classes)
	targets := gorgonia.NodeFromAny(n.images.Graph(), tensor.New(tensor.WithShape(batch, classes), tensor.WithBacking(oneHot)), gorgonia.WithName("targets"))
	if _, err := gorgonia.Grad(gorgonia.Must(nodes.CrossEntropy(n.scores, targets)), n.weights...); err != nil {
		return err
	}
	machine := gorgonia.NewTapeMachine(n.images.Graph(), gorgonia.BindDualValues(n.weights...))
	solver, rng := gorgonia.NewAdamSolver(gorgonia.WithLearnRate(rate)), rand.New(rand.NewPCG(1, 1))
	for range epochs {
		for rows := range slices.Chunk(rng.Perm(data.Len())[:data.Len()/batch*batch], batch) {
			some := data.Select(rows)
			clear(oneHot)
			for i, label := range some.Labels {
				oneHot[i*classes+label] = 1
			}
			if err := n.run(machine, some); err != nil {
				return err
			}
			if err := solver.Step(gorgonia.NodesToValueGrads(n.weights)); err != nil {
				return err
			}
		}
	}
	return nil
}

// partByPart names the two nodes at which the graph is cut. The trained weights end up in the graph itself.
func partByPart(n *network, data *dataset.Set, epochs int) error {
	_, err := layerwise.TrainGraph(context.Background(), data, layerwise.Graph{
		Input: n.images, Output: n.scores, Weights: n.weights,
		Cuts:  []layerwise.Cut{{Node: n.first}, {Node: n.second, Kernel: n.outputKernel}},
		Train: train.Config{Epochs: epochs, Rate: 3 * rate},
	}, layerwise.Options{})
	return err
}

func (n *network) run(machine gorgonia.VM, some *dataset.Set) error {
	if err := gorgonia.Let(n.images, some.X); err != nil {
		return err
	}
	machine.Reset()
	return machine.RunAll()
}

// errorOn returns the fraction of data's whole batches that the network gets wrong.
func (n *network) errorOn(data *dataset.Set) (float64, error) {
	machine := gorgonia.NewTapeMachine(n.images.Graph().ExactSubgraphRoots(n.scores))
	total, wrong := data.Len()/batch*batch, 0
	for rows := range slices.Chunk(rand.New(rand.NewPCG(1, 2)).Perm(total), batch) {
		some := data.Select(rows)
		if err := n.run(machine, some); err != nil {
			return 0, err
		}
		scores := slices.Collect(slices.Chunk(n.scores.Value().(*tensor.Dense).Float32s(), n.scores.Shape()[1]))
		for i, label := range some.Labels {
			if scores[i][label] < slices.Max(scores[i]) {
				wrong++
			}
		}
	}
	return float64(wrong) / float64(total), nil
}
