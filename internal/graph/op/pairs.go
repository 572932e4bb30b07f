package op

import (
	"fmt"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Pairs is a map of every pair of a row and a centre: each kernel op is one of these.
type Pairs struct {
	Name   string
	Kernel kernel.Kernel  // nil for random features, whose centres are the columns of a matrix
	Holder *kernel.Kernel // optional: the field of a layer that Kernel came from
	Window compute.Window // for images

	X, Centers Operand
	Phase      Operand // optional: added to the inner products
	Weights    Operand // optional: multiplies the result

	// Blocks, unless 0, cuts the rows and the centres into so many runs, and a row meets only the centres of its own.
	Blocks int

	Homogeneous, Pooled bool // as in conv.Convolution
}

type pairsSettings struct {
	kernel           keyedKernel
	window           compute.Window
	images           compute.Images
	rows, dims       int
	centers, outputs int
	positions        int
}

// The places of the optional inputs, after the rows and the centres.
const phaseInput, weightsInput = 2, 3

// Apply adds the op to the graph of its operands, which must be nodes.
func (p Pairs) Apply() (*gorgonia.Node, error) {
	return p.Op().applyTo(p.X, p.Centers, p.Phase, p.Weights)
}

// Op returns the op, whose kernel must be fused.
func (p Pairs) Op() *Op {
	x, centers := p.X.Shape(), p.Centers.Shape()
	s := pairsSettings{window: p.Window, rows: x[0], positions: 1}
	if s.centers, s.dims = centers[0], dense.Size(centers[1:]); p.Kernel == nil {
		s.centers, s.dims = s.dims, s.centers
	}
	s.rows, s.centers = s.rows/max(1, p.Blocks), s.centers/max(1, p.Blocks)
	s.outputs = s.centers
	if p.Weights != nil {
		s.outputs = p.Weights.Shape()[1]
	}
	result := tensor.Shape{x[0], s.outputs}
	if len(x) == 4 {
		s.images = images(x)
		result = append(result, p.Window.Positions(0, x[2]), p.Window.Positions(1, x[3]))
		s.positions = result[2] * result[3]
	}
	if p.Pooled {
		result[2], result[3] = result[2]/2, result[3]/2
	}
	name := p.Name
	if p.Kernel != nil && !p.Homogeneous {
		name += fmt.Sprintf("(%T)", p.Kernel)
	}
	var o *Op
	if s.kernel = keyed(p.Kernel); p.Pooled || p.suitsConvolver() {
		own := convolverSettings{p.convolution(), s.kernel}
		o = define(name, own, newConvolver[float32], newConvolver[float64]).op(result, p.X, p.Centers, p.Phase, p.Weights)
	} else {
		o = define(name, s, newPairs[float32], newPairs[float64]).perBlock(p.Blocks).op(result, p.X, p.Centers, p.Phase, p.Weights)
	}
	o.pairs = &p
	return o
}

// Of returns the same map of other operands: the rows, the centres, and any phase and weights.
func (p Pairs) Of(inputs ...Operand) Pairs {
	for i, operand := range []*Operand{&p.X, &p.Centers, &p.Phase, &p.Weights} {
		if *operand = nil; i < len(inputs) && !isNil(inputs[i]) {
			*operand = inputs[i]
		}
	}
	return p
}

func images(shape tensor.Shape) compute.Images {
	return compute.Images{Count: shape[0], Channels: shape[1], Height: shape[2], Width: shape[3]}
}

type pairs[T simd.Float] struct {
	pairsSettings
	driver    compute.Pairs[T]
	own       compute.Centers[T]
	expansion compute.Expansion[T]
	// swapped says that the driver has the rows as its centres, and the centres as its rows. That gives the
	// same Gram matrix, in pieces that need no transposing. Constant centres are better prepared once.
	swapped bool

	gram   device.Gram[T] // of constant centres, as of the last pass
	gramOn device.Device
}

func newPairs[T simd.Float](_ []tensor.Shape, s pairsSettings) function[T] {
	p := &pairs[T]{pairsSettings: s}
	if s.kernel.Kernel == nil {
		p.driver.Map = compute.FourierMap[T](s.centers)
	} else {
		p.driver.Map = compute.KernelMap[T](s.kernel.Kernel)
	}
	return function[T]{p.forward, p.backward}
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

// bind points the driver at the rows, and returns the head for an output or its gradient.
func (p *pairs[T]) bind(in [][]T, out []T) compute.Head[T] {
	if p.swapped {
		p.driver.Source = &compute.Rows[T]{Matrix: p.centerRows(in[1]).Matrix}
		p.expansion.Out = compute.Planes[T]{Data: out, Channels: p.rows, Positions: p.centers}
		return &p.expansion.Out
	}
	if p.images.Count > 0 {
		p.driver.Source = &compute.Patches[T]{Data: in[0], Images: p.images, Window: p.window}
	} else {
		p.driver.Source = &compute.Rows[T]{Matrix: simd.Dense(in[0], p.rows, p.dims)}
	}
	p.expansion.Out = compute.Planes[T]{Data: out, Channels: p.outputs, Positions: p.positions}
	if in[weightsInput] == nil {
		return &p.expansion.Out
	}
	p.expansion.Weights = simd.Dense(in[weightsInput], p.centers, p.outputs)
	return &p.expansion
}

func (p *pairs[T]) forward(now pass, in [][]T, out []T) {
	const leastSwapped = 64 // centres, which then lie along the vectors
	plain := in[phaseInput] == nil && p.images.Count == 0
	if now.constants != nil && plain && p.kernel.Kernel != nil {
		if err := p.frozen(now, in, rowsOf(out, p.rows)); err != nil {
			panic(failure{err})
		}
		return
	}
	p.swapped = now.constants == nil && in[weightsInput] == nil && plain && p.centers >= leastSwapped
	switch {
	case p.swapped:
		// The origin stays among the true centres, so that an outlying row cannot spoil the others.
		p.own.SetAround(p.driver.Map, simd.Dense(in[0], p.rows, p.dims).N(), nil, p.centerRows(in[1]).Matrix)
		p.driver.Centers = &p.own
	case now.constants == nil:
		p.own.Set(p.driver.Map, p.centerRows(in[1]), in[phaseInput])
		p.driver.Centers = &p.own
	default:
		p.shareCenters(now.constants, in)
	}
	p.driver.Forward(p.bind(in, out), now.backwardFollows)
}

func (p *pairs[T]) backward(in [][]T, upstream []T, grads [][]T) {
	p.expansion.Grad = grads[weightsInput]
	g := compute.Grads[T]{Rows: grads[0], Centers: p.centerRows(grads[1]), Phase: grads[phaseInput]}
	if p.swapped {
		g = compute.Grads[T]{Rows: grads[1]}
		if grads[0] != nil {
			g.Centers = simd.Dense(grads[0], p.rows, p.dims).N()
		}
	}
	p.driver.Backward(p.bind(in, upstream), g)
}
