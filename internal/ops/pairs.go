package ops

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Pairs is a map of every pair of a row and a centre: each kernel op is one of these.
type Pairs struct {
	Name   string
	Kernel kernel.Kernel  // nil for random features, whose centres are the columns of a matrix
	Window compute.Window // for images

	X, Centers *gorgonia.Node
	Phase      *gorgonia.Node // optional: added to the inner products
	Weights    *gorgonia.Node // optional: multiplies the result
}

type pairsSettings struct {
	kernel           keyedKernel
	window           compute.Window
	images           compute.Images
	rows, dims       int
	centers, outputs int
	positions        int
	phase, weights   int // their places among the inputs, or 0
}

// keyedKernel hashes this package's kernels by value. A user's may hide its settings in a closure, so it is never merged.
type keyedKernel struct {
	kernel.Kernel
	identity *byte
}

func keyed(k kernel.Kernel) keyedKernel {
	if k == nil || reflect.TypeOf(k).PkgPath() == reflect.TypeFor[kernel.Linear]().PkgPath() {
		return keyedKernel{Kernel: k}
	}
	return keyedKernel{k, new(byte)}
}

// Apply adds the op to the graph.
func (p Pairs) Apply() (*gorgonia.Node, error) {
	x, centers := p.X.Shape(), p.Centers.Shape()
	s := pairsSettings{kernel: keyed(p.Kernel), window: p.Window, rows: x[0], positions: 1}
	if s.centers, s.dims = centers[0], dense.Size(centers[1:]); p.Kernel == nil {
		s.centers, s.dims = s.dims, s.centers
	}
	s.outputs = s.centers
	inputs := gorgonia.Nodes{p.X, p.Centers}
	if p.Phase != nil {
		s.phase, inputs = len(inputs), append(inputs, p.Phase)
	}
	if p.Weights != nil {
		s.weights, inputs, s.outputs = len(inputs), append(inputs, p.Weights), p.Weights.Shape()[1]
	}
	result := tensor.Shape{x[0], s.outputs}
	if len(x) == 4 {
		s.images = images(x)
		result = append(result, p.Window.Positions(0, x[2]), p.Window.Positions(1, x[3]))
		s.positions = result[2] * result[3]
	}
	name := p.Name
	if p.Kernel != nil {
		name += fmt.Sprintf("(%T)", p.Kernel)
	}
	return definition[pairsSettings]{name: name, settings: s, single: newPairs[float32], double: newPairs[float64]}.apply(result, inputs...)
}

func images(shape tensor.Shape) compute.Images {
	return compute.Images{Count: shape[0], Channels: shape[1], Height: shape[2], Width: shape[3]}
}

type pairs[T compute.Float] struct {
	pairsSettings
	driver    compute.Pairs[T]
	own       compute.Centers[T]
	expansion compute.Expansion[T]
}

func newPairs[T compute.Float](s pairsSettings) function[T] {
	p := &pairs[T]{pairsSettings: s}
	if s.kernel.Kernel == nil {
		p.driver.Map = compute.FourierMap[T](s.centers)
	} else {
		p.driver.Map = compute.KernelMap[T](s.kernel.Kernel)
	}
	return p
}

// centerRows views centres, or their gradient, with one to a row.
func (p *pairs[T]) centerRows(data []T) simd.Factor[T] {
	switch {
	case data == nil:
		return simd.Factor[T]{}
	case p.kernel.Kernel == nil:
		return simd.Dense(data, p.dims, p.centers).T()
	}
	return simd.Dense(data, p.centers, p.dims).N()
}

func optional[T compute.Float](all [][]T, place int) []T {
	if place == 0 {
		return nil
	}
	return all[place]
}

// bind points the driver at the rows, and returns the head for an output or its gradient.
func (p *pairs[T]) bind(in [][]T, out []T) compute.Head[T] {
	if p.images.Count > 0 {
		p.driver.Source = &compute.Patches[T]{Data: in[0], Images: p.images, Window: p.window}
	} else {
		p.driver.Source = &compute.Rows[T]{Matrix: simd.Dense(in[0], p.rows, p.dims)}
	}
	p.expansion.Out = compute.Planes[T]{Data: out, Channels: p.outputs, Positions: p.positions}
	if p.weights == 0 {
		return &p.expansion.Out
	}
	p.expansion.Weights = simd.Dense(in[p.weights], p.centers, p.outputs)
	return &p.expansion
}

func (p *pairs[T]) forward(op *Op, in [][]T, out []T) {
	prepare := func(c *compute.Centers[T]) *compute.Centers[T] {
		c.Set(p.driver.Map, p.centerRows(in[1]), optional(in, p.phase))
		return c
	}
	switch {
	case op.constants == nil:
		p.driver.Centers = prepare(&p.own)
	case p.driver.Centers == nil:
		key := constantKey[T]{&in[1][0], op.name, p.phase}
		once, _ := op.constants.prepared.LoadOrStore(key, sync.OnceValue(func() *compute.Centers[T] { return prepare(&compute.Centers[T]{}) }))
		p.driver.Centers = once.(func() *compute.Centers[T])()
	}
	p.driver.Forward(p.bind(in, out), op.differentiated)
}

func (p *pairs[T]) backward(in [][]T, upstream []T, grads [][]T) {
	p.expansion.Grad = optional(grads, p.weights)
	p.driver.Backward(p.bind(in, upstream), compute.Grads[T]{Rows: grads[0], Centers: p.centerRows(grads[1]), Phase: optional(grads, p.phase)})
}

// Constants holds centres that have been made ready for the product, for all the graphs of one finished network.
type Constants struct{ prepared sync.Map }

type constantKey[T compute.Float] struct {
	centers *T
	op      string
	phase   int
}

// UseConstants promises that every input but the first keeps its value for good.
func (op *Op) UseConstants(c *Constants) { op.constants = c }
