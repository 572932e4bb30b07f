// Convnet trains an ordinary Gorgonia convnet that has two kernel layers in it, saves it, and predicts with it later.
//
//	go run ./examples/convnet train FOLDER net.safetensors     # in the usual Gorgonia loop
//	go run ./examples/convnet greedy FOLDER net.safetensors    # or a part at a time
//	go run ./examples/convnet predict FOLDER net.safetensors   # with another batch size
//
// FOLDER holds IDX files, such as MNIST's. A tenth of the images are kept out of training, and predicted.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/fastblas"
	"github.com/mercer/mercer/model"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const trainingBatch, predictingBatch = 32, 1

var ways = map[string]func(*network, *dataset.Set) error{"train": ownLoop, "greedy": partByPart}

func main() {
	if len(os.Args) != 4 || ways[os.Args[1]] == nil && os.Args[1] != "predict" {
		log.Fatal("usage: convnet train|greedy|predict FOLDER FILE")
	}
	gorgonia.Use(fastblas.Implementation{})
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(command, folder, file string) error {
	all, _, err := dataset.Read(folder, dataset.Options{})
	if err != nil {
		return err
	}
	training, held := all.Holdout(all.Len()/10, 1)
	if command == "predict" {
		return predict(all.Select(held), file)
	}
	data := all.Select(training)
	_, some := data.Holdout(min(500, data.Len()/2), 1)
	n, err := newNetwork(trainingBatch, data, data.Select(some).X)
	if err != nil {
		return err
	}
	if err := ways[command](n, data); err != nil {
		return err
	}
	return model.SaveGraph(file, n.scores, n.images)
}

// predict builds the network again. It needs no sample, since the file replaces all that a sample would set.
func predict(test *dataset.Set, file string) error {
	n, err := newNetwork(predictingBatch, test, nil)
	if err != nil {
		return err
	}
	if err := model.RestoreGraph(file, n.scores, n.images); err != nil {
		return err
	}
	machine, wrong := gorgonia.NewTapeMachine(n.images.Graph(), gorgonia.EvalMode()), 0
	for row, label := range test.Labels {
		if err := n.run(machine, test.Select([]int{row})); err != nil {
			return err
		}
		if scores := n.scores.Value().(*tensor.Dense).Float32s(); scores[label] < slices.Max(scores) {
			wrong++
		}
	}
	fmt.Printf("%.1f%% error\n", 100*float64(wrong)/float64(test.Len()))
	return nil
}
