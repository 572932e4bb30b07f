package main

import (
	"context"
	"fmt"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

func kMLP(name string, c kmlp.Config) candidate {
	return candidate{name, func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		c.Options = options
		return kmlp.Fit(ctx, data, c)
	}}
}

func stacked(name string, c skn.Config) candidate {
	return candidate{name, func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		c.Options = options
		return skn.Fit(ctx, data, c)
	}}
}

func convolutional(name string, c skcn.Config) candidate {
	return candidate{name, func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		c.Options = options
		return skcn.Fit(ctx, data, c)
	}}
}

// tanhNetwork has one hidden layer, and is trained as skn trains its ReLU network.
func tanhNetwork(width, epochs int) candidate {
	return candidate{fit: func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		return layerwise.Fit(ctx, data, layerwise.Plan{Output: layerwise.Stage{
			Layers: []nodes.Layer{&nodes.Dense{Width: width}, &nodes.Tanh{}, &nodes.Dense{Spread: 1e-3}},
			Train:  train.Config{Epochs: epochs, BatchSize: 256, Rate: 0.002, Schedule: train.Cosine(0.05)},
		}}, options)
	}}
}

// gaussians makes a candidate for each σ, which is a multiple of the median distance between rows.
func gaussians(sigmas []float64, with func(name string, k kernel.Kernel) candidate) (candidates []candidate) {
	for _, sigma := range sigmas {
		candidates = append(candidates, with(fmt.Sprint("σ ", sigma), kernel.Relative{Kernel: kernel.Gaussian{Sigma: sigma}}))
	}
	return candidates
}

// polynomials makes a candidate for each degree.
func polynomials(degrees []int, with func(name string, k kernel.Kernel) candidate) (candidates []candidate) {
	for _, degree := range degrees {
		candidates = append(candidates, with(fmt.Sprint("degree ", degree), kernel.Relative{Kernel: kernel.Polynomial{Scale: 1, Offset: 1, Degree: degree}}))
	}
	return candidates
}

// kMLPs tries a kMLP at each σ of its first layer.
func kMLPs(c kmlp.Config, sigmas ...float64) []candidate {
	return gaussians(sigmas, func(name string, k kernel.Kernel) candidate {
		c.Kernel = k
		return kMLP(name, c)
	})
}
