package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// network is a Gorgonia convnet of two blocks and an output layer.
type network struct {
	images, first, second, scores *gorgonia.Node
	weights                       gorgonia.Nodes
}

// newNetwork builds a network for data's shape and classes, and starts its kernel layer from a sample of images.
func newNetwork(batch int, data *dataset.Set, sample *tensor.Dense) (*network, error) {
	must, g, rng, n := gorgonia.Must, gorgonia.NewGraph(), rand.New(rand.NewPCG(1, 0)), &network{}
	weight := func(name string, inputs int, shape ...int) *gorgonia.Node {
		values := make([]float32, tensor.Shape(shape).TotalSize())
		for i := range values {
			values[i] = float32(rng.NormFloat64() / math.Sqrt(float64(inputs)))
		}
		w := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), gorgonia.WithName(name))
		n.weights = append(n.weights, w)
		return w
	}
	channels := func(name string, value float32) *gorgonia.Node {
		return gorgonia.NewTensor(g, tensor.Float32, 4, gorgonia.WithShape(1, 16, 1, 1), gorgonia.WithInit(gorgonia.ValuesOf(value)), gorgonia.WithName(name))
	}
	window, one := tensor.Shape{3, 3}, []int{1, 1}
	pool := func(x *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.MaxPool2D(must(gorgonia.Rectify(x)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
	}
	shape, classes := data.X.Shape(), len(data.ClassNames())
	n.images = gorgonia.NewTensor(g, tensor.Float32, 4, gorgonia.WithShape(batch, shape[1], shape[2], shape[3]), gorgonia.WithName("images"))
	n.first = pool(must(gorgonia.Conv2d(n.images, weight("first", 9*shape[1], 8, shape[1], 3, 3), window, one, one, one)))

	// A kernel convolution takes the arguments of gorgonia.Conv2d, after its kernel.
	square := kernel.Polynomial{Scale: 0.5, Offset: 1, Degree: 2}
	second := must(nodes.Conv2d(square, n.first, weight("second", 9*8, 16, 8, 3, 3), window, one, one, one))
	normalised, scale, shift, _, err := gorgonia.BatchNorm(second, channels("scale", 1), channels("shift", 0), 0.1, 1e-5)
	if err != nil {
		return nil, err
	}
	n.second = pool(normalised)

	// Attach starts the output layer's centres from what the network below makes of the sample.
	scores, weights, err := nodes.Attach(&nodes.Expansion{Width: classes, Count: 200, Free: true}, n.second, n.images, sample, 1)
	n.scores, n.weights = scores, slices.Concat(n.weights, gorgonia.Nodes{scale, shift}, weights)
	return n, err
}
