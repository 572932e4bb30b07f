// Package stock builds ordinary Gorgonia networks, as users have them, to try kernel layers in.
package stock

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Network is a graph that is being built. Its methods panic where Gorgonia returns an error.
type Network struct {
	Input, Top *gorgonia.Node // Top is the last node so far
	Weights    gorgonia.Nodes
	Cuts       gorgonia.Nodes

	data   *dataset.Set
	rng    *rand.Rand
	flawed bool // see Random
}

var (
	must = gorgonia.Must
	one  = []int{1, 1}
)

// New begins a network for some data.
func New(data *dataset.Set, batch int, seed uint64) *Network {
	shape := dense.Batch(batch, dense.RowShape(data.X))
	x := gorgonia.NewTensor(gorgonia.NewGraph(), tensor.Float32, len(shape), gorgonia.WithShape(shape...), gorgonia.WithName("x"))
	return &Network{Input: x, Top: x, data: data, rng: rand.New(rand.NewPCG(seed, 0))}
}

func (n *Network) weight(mean, deviation float64, shape ...int) *gorgonia.Node {
	values := make([]float64, dense.Size(shape))
	for i := range values {
		values[i] = mean + deviation*n.rng.NormFloat64()
	}
	name := gorgonia.WithName(fmt.Sprint("w", len(n.Weights)))
	n.Weights = append(n.Weights, gorgonia.NodeFromAny(n.Input.Graph(), dense.From(n.Input.Dtype(), values, shape...), name))
	return n.Weights[len(n.Weights)-1]
}

// glorot is gorgonia.GlorotN(1), with a seed.
func (n *Network) glorot(shape ...int) *gorgonia.Node {
	return n.weight(0, math.Sqrt(2/float64((shape[0]+shape[1])*dense.Size(shape[2:]))), shape...)
}

func (n *Network) then(top *gorgonia.Node, err error) *Network {
	n.Top = must(top, err)
	return n
}

// Conv adds a 3 × 3 convolution.
func (n *Network) Conv(channels int) *Network {
	return n.then(gorgonia.Conv2d(n.Top, n.glorot(channels, n.Top.Shape()[1], 3, 3), tensor.Shape{3, 3}, one, one, one))
}

// Strided adds a 3 × 3 convolution that halves the images' sides.
func (n *Network) Strided(channels int) *Network {
	return n.then(gorgonia.Conv2d(n.Top, n.glorot(channels, n.Top.Shape()[1], 3, 3), tensor.Shape{3, 3}, one, []int{2, 2}, one))
}

// Dense flattens the rows, and multiplies them by a matrix.
func (n *Network) Dense(width int) *Network {
	if shape := n.Top.Shape(); len(shape) > 2 {
		n.then(gorgonia.Reshape(n.Top, tensor.Shape{shape[0], dense.Size(shape[1:])}))
	}
	return n.then(gorgonia.Mul(n.Top, n.glorot(n.Top.Shape()[1], width)))
}

// ReLU adds gorgonia.Rectify.
func (n *Network) ReLU() *Network { return n.then(gorgonia.Rectify(n.Top)) }

// Pool halves the images' sides.
func (n *Network) Pool() *Network {
	return n.then(gorgonia.MaxPool2D(n.Top, tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
}

// Dropout adds gorgonia.Dropout, which takes no seed.
func (n *Network) Dropout(rate float64) *Network { return n.then(gorgonia.Dropout(n.Top, rate)) }

// Norm adds gorgonia.BatchNorm.
func (n *Network) Norm() *Network {
	shape := []int{1, n.Top.Shape()[1], 1, 1}[:n.Top.Dims()]
	top, _, _, _, err := gorgonia.BatchNorm(n.Top, n.weight(1, 0, shape...), n.weight(0, 0, shape...), 0.1, 1e-5)
	return n.then(top, err)
}

// Residual adds a block of two normalised convolutions, with a path around them.
func (n *Network) Residual() *Network {
	in := n.Top
	n.Conv(in.Shape()[1]).Norm().ReLU().Conv(in.Shape()[1]).Norm()
	return n.then(gorgonia.Add(n.Top, in)).ReLU()
}

// Convnet adds all but the output layer of Gorgonia's examples/convnet.
func (n *Network) Convnet() *Network {
	for _, channels := range []int{32, 64, 128} {
		n.Conv(channels).ReLU().Pool().Dropout(0.2)
	}
	return n.Dense(625).ReLU().Dropout(0.55)
}

// Cut marks the end of a part, for greedy training.
func (n *Network) Cut() *Network {
	n.Cuts = append(n.Cuts, n.Top)
	return n
}

// Attach adds one of mercer's layers.
func (n *Network) Attach(layer nodes.Layer) *Network {
	top, weights, err := nodes.Attach(layer, n.Top, n.Input, dense.Rows(n.data.X, 0, min(500, n.data.Len())), n.rng.Uint64())
	n.Weights = append(n.Weights, weights...)
	return n.then(top, err)
}

// DenseHead adds the usual output layer.
func (n *Network) DenseHead() *Network { return n.Dense(len(n.data.ClassNames())) }

// KernelHead adds the output layer that docs/graphs.md shows.
func (n *Network) KernelHead() *Network {
	return n.Attach(&nodes.Expansion{Width: len(n.data.ClassNames()), Count: 200, Free: true})
}
