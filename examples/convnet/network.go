package main

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

var must, window, one = gorgonia.Must, tensor.Shape{3, 3}, []int{1, 1}

// network is a Gorgonia convnet of two blocks and an output layer.
type network struct {
	images, first, second, scores *gorgonia.Node
	weights                       gorgonia.Nodes
	rng                           *rand.Rand
}

// stockNetwork builds a network of Gorgonia's own ops, for data's shape and classes.
func stockNetwork(batch int, data *dataset.Set) *network {
	n := firstBlock(batch, data)
	n.second = pool(n.normalise(must(gorgonia.Conv2d(n.first, n.weight("second", 9*8, 16, 8, 3, 3), window, one, one, one))))
	features := n.second.Shape().TotalSize() / batch
	rows := must(gorgonia.Reshape(n.second, tensor.Shape{batch, features}))
	n.scores = must(gorgonia.Mul(rows, n.weight("output", features, features, len(data.ClassNames()))))
	return n
}

// kernelNetwork is the same with two kernel layers, of which the last starts from a sample of images.
func kernelNetwork(batch int, data *dataset.Set, sample *tensor.Dense) (*network, error) {
	n, classes := firstBlock(batch, data), len(data.ClassNames())

	// A kernel convolution takes the arguments of gorgonia.Conv2d, after its kernel.
	square := kernel.Polynomial{Scale: 0.5, Offset: 1, Degree: 2}
	second := must(nodes.Conv2d(square, n.first, n.weight("second", 9*8, 16, 8, 3, 3), window, one, one, one))
	n.second = pool(n.normalise(second))

	// Attach starts the output layer's centres from what the network below makes of the sample.
	scores, weights, err := nodes.Attach(&nodes.Expansion{Width: classes, Count: 200, Free: true}, n.second, n.images, sample, 1)
	n.scores, n.weights = scores, append(n.weights, weights...)
	return n, err
}

func firstBlock(batch int, data *dataset.Set) *network {
	n, shape := &network{rng: rand.New(rand.NewPCG(1, 0))}, data.X.Shape()
	n.images = gorgonia.NewTensor(gorgonia.NewGraph(), tensor.Float32, 4, gorgonia.WithShape(batch, shape[1], shape[2], shape[3]), gorgonia.WithName("images"))
	n.first = pool(must(gorgonia.Conv2d(n.images, n.weight("first", 9*shape[1], 8, shape[1], 3, 3), window, one, one, one)))
	return n
}

func (n *network) weight(name string, inputs int, shape ...int) *gorgonia.Node {
	values := make([]float32, tensor.Shape(shape).TotalSize())
	for i := range values {
		values[i] = float32(n.rng.NormFloat64() / math.Sqrt(float64(inputs)))
	}
	w := gorgonia.NodeFromAny(n.images.Graph(), tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), gorgonia.WithName(name))
	n.weights = append(n.weights, w)
	return w
}

func (n *network) normalise(x *gorgonia.Node) *gorgonia.Node {
	channels := func(name string, value float32) *gorgonia.Node {
		return gorgonia.NewTensor(x.Graph(), tensor.Float32, 4, gorgonia.WithShape(1, 16, 1, 1), gorgonia.WithInit(gorgonia.ValuesOf(value)), gorgonia.WithName(name))
	}
	normalised, scale, shift, _, err := gorgonia.BatchNorm(x, channels("scale", 1), channels("shift", 0), 0.1, 1e-5)
	n.weights = append(n.weights, scale, shift)
	return must(normalised, err)
}

func pool(x *gorgonia.Node) *gorgonia.Node {
	return must(gorgonia.MaxPool2D(must(gorgonia.Rectify(x)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
}
