// Convnet trains an ordinary Gorgonia convnet, and makes a model and an ONNX file of it:
//
//	go run ./examples/convnet stock FOLDER net.model
//
// Or it trains one that has two kernel layers in it, saves the graph, and predicts with that later:
//
//	go run ./examples/convnet train FOLDER net.safetensors     # in the usual Gorgonia loop
//	go run ./examples/convnet greedy FOLDER net.safetensors    # or a part at a time
//	go run ./examples/convnet predict FOLDER net.safetensors   # with another batch size
//
// FOLDER holds IDX files, such as MNIST's. A tenth of the images are kept out of training, and predicted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/model/onnx"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const trainingBatch, predictingBatch = 32, 1

var ways = map[string]func(*network, *dataset.Set) error{"train": ownLoop, "greedy": partByPart}

func main() {
	if len(os.Args) != 4 || !slices.Contains([]string{"stock", "train", "greedy", "predict"}, os.Args[1]) {
		log.Fatal("usage: convnet stock|train|greedy|predict FOLDER FILE")
	}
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
	if command == "stock" {
		n := stockNetwork(trainingBatch, data)
		if err := ownLoop(n, data); err != nil {
			return err
		}
		return publish(n, all.Select(held), file)
	}
	_, some := data.Holdout(min(500, data.Len()/2), 1)
	n, err := kernelNetwork(trainingBatch, data, data.Select(some).X)
	if err != nil {
		return err
	}
	if err := ways[command](n, data); err != nil {
		return err
	}
	return model.SaveGraph(file, n.scores, n.images)
}

// publish writes a model, which needs none of this program, and the same as ONNX.
func publish(n *network, held *dataset.Set, file string) error {
	m, err := model.FromGraph(context.Background(), n.scores, n.images, held)
	if err != nil {
		return err
	}
	if err := m.Save(file); err != nil {
		return err
	}
	exported, err := onnx.Export(m)
	if err != nil {
		return err
	}
	return os.WriteFile(file+".onnx", exported, 0o600)
}

// predict builds the network again. It needs no sample, since the file replaces all that a sample would set.
func predict(test *dataset.Set, file string) error {
	n, err := kernelNetwork(predictingBatch, test, nil)
	if err != nil {
		return err
	}
	if err := model.RestoreGraph(file, n.scores, n.images); err != nil {
		return err
	}
	vm, err := machine.New(gorgonia.Nodes{n.scores}, nil)
	if err != nil {
		return err
	}
	wrong := 0
	for row, label := range test.Labels {
		if err := n.run(vm, test.Select([]int{row})); err != nil {
			return err
		}
		if scores := n.scores.Value().(*tensor.Dense).Float32s(); scores[label] < slices.Max(scores) {
			wrong++
		}
	}
	fmt.Printf("%.1f%% error\n", 100*float64(wrong)/float64(test.Len()))
	return nil
}
