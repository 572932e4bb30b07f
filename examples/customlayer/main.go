// Customlayer trains a network with a layer and a kernel that the library does not have, and loads it again.
//
//	go run ./examples/customlayer train MODEL
//	go run ./examples/customlayer load MODEL
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

var chiSquared = ChiSquared{Width: 200}

func main() {
	if len(os.Args) != 3 || os.Args[1] != "train" && os.Args[1] != "load" {
		log.Fatal("usage: customlayer train|load MODEL")
	}
	summary, err := run(context.Background(), os.Args[1] == "train", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary)
}

func run(ctx context.Context, training bool, path string) (string, error) {
	data, test, err := pendigits.Load()
	if err != nil {
		return "", err
	}
	var m *model.Model
	if training {
		m, err = fit(ctx, data, path)
	} else {
		m, err = load(path)
	}
	if err != nil {
		return "", err
	}
	wrong, err := m.Evaluate(ctx, test)
	if err != nil {
		return "", err
	}
	predictions, err := m.Predict(ctx, test.X)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.1f%% test error; the first row's probabilities are %v", 100*wrong, predictions[0].Values), nil
}

func fit(ctx context.Context, data *dataset.Set, path string) (*model.Model, error) {
	block := &Residual{Body: nodes.Sequence{&nodes.Dense{Width: 32}, &nodes.ReLU{}, &nodes.Dense{Width: 16, Spread: 0.1}}}
	layers := []nodes.Layer{&nodes.Expansion{Kernel: chiSquared, Width: 16, Count: 200}, block, &nodes.Dense{}}
	plan := layerwise.Plan{Output: layerwise.Stage{Layers: layers, Train: train.Config{Epochs: 10, Rate: 0.02}}}
	m, err := layerwise.Fit(ctx, data, plan, layerwise.Options{})
	if err != nil {
		return nil, err
	}
	return m, m.Save(path)
}

func load(path string) (*model.Model, error) {
	return model.Loader{
		Kernels: []kernel.Kernel{chiSquared},
		Layers:  []func() nodes.Describer{func() nodes.Describer { return &Residual{} }},
	}.Load(path)
}
