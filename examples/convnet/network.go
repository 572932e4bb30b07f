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

const batch = 32

// network is a Gorgonia convnet of two blocks and an output layer.
type network struct {
	images, first, second, scores *gorgonia.Node
	weights                       gorgonia.Nodes
	outputKernel                  kernel.Kernel
}

// newNetwork builds the ordinary network, or with kernels the same one with two of its layers replaced.
func newNetwork(data *dataset.Set, kernels bool) (*network, error) {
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
	window, one := tensor.Shape{3, 3}, []int{1, 1}
	pool := func(x *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.MaxPool2D(must(gorgonia.Rectify(x)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
	}
	shape, classes := data.X.Shape(), len(data.ClassNames())
	n.images = gorgonia.NewTensor(g, tensor.Float32, 4, gorgonia.WithShape(batch, shape[1], shape[2], shape[3]), gorgonia.WithName("images"))
	n.first = pool(must(gorgonia.Conv2d(n.images, weight("first", 9*shape[1], 8, shape[1], 3, 3), window, one, one, one)))
	filters := weight("second", 9*8, 8, 8, 3, 3)

	if !kernels {
		n.second = pool(must(gorgonia.Conv2d(n.first, filters, window, one, one, one)))
		size := n.second.Shape().TotalSize() / batch
		n.scores = must(gorgonia.Mul(must(gorgonia.Reshape(n.second, tensor.Shape{batch, size})), weight("output", size, size, classes)))
		return n, nil
	}

	// A kernel convolution takes the same arguments, after its kernel.
	n.second = pool(must(nodes.Conv2d(kernel.Polynomial{Scale: 0.5, Offset: 1, Degree: 2}, n.first, filters, window, one, one, one)))
	// Attach starts the output layer's centres and bandwidth from what the network below makes of some images.
	output := &nodes.Expansion{Kernel: kernel.Relative{Kernel: kernel.Gaussian{Sigma: 2}}, Width: classes, Count: 60, Free: true, Spread: 0.01}
	_, sample := data.Holdout(min(200, data.Len()/2), 1)
	scores, weights, err := nodes.Attach(output, n.second, n.images, data.Select(sample).X, 1)
	n.scores, n.weights, n.outputKernel = scores, append(n.weights, weights...), output.Kernel
	return n, err
}
