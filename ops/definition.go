package ops

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Function is the arithmetic of an op, on the elements of its tensors in row-major order.
// Write it as a generic type, and it serves both precisions.
//
// One value serves one goroutine, and Backward follows Forward on the same inputs, so it may keep what both need.
// Neither may change in or upstream, or keep a slice that it is given. A panic becomes the machine's error.
type Function[T float32 | float64] interface {
	// Forward writes the result to out, which starts at zero.
	Forward(in [][]T, out []T)
	// Backward writes each input's gradient, given the result's. A gradient starts at zero, or is nil if it is not wanted.
	Backward(in [][]T, upstream []T, grads [][]T)
}

// A Definition is a kind of op of your own.
type Definition struct {
	Name string
	// Shape checks the inputs' shapes and returns the result's, which is empty for a scalar.
	// Nil insists that all the inputs have one shape, which is the result's too.
	Shape func(inputs []tensor.Shape) (tensor.Shape, error)
	// Float32 and Float64 make the function for inputs of these shapes. Leave one nil to refuse that dtype.
	Float32 func(inputs []tensor.Shape) Function[float32]
	Float64 func(inputs []tensor.Shape) Function[float64]
	// Fixed is how many inputs, from the last, have no gradient.
	Fixed int
}

// Op returns the op for inputs of these shapes. No two ops that it returns are merged into one node.
func (d Definition) Op(inputs ...Operand) (gorgonia.Op, error) {
	if d.Name == "" || len(inputs) == 0 || d.Fixed < 0 || d.Fixed > len(inputs) {
		return nil, errors.Errorf("ops.Definition %q: needs a Name, and at least 1 input and as many as are Fixed (%d), but has %d",
			d.Name, d.Fixed, len(inputs))
	}
	c, operands := op.Checker{}, op.Operands(inputs)
	shapes := c.Inputs(operands)
	if c.Err != nil {
		return nil, errors.Wrap(c.Err, d.Name)
	}
	if dt := inputs[0].Dtype(); dt == tensor.Float32 && d.Float32 == nil || dt == tensor.Float64 && d.Float64 == nil {
		return nil, errors.Errorf("%s is not defined for %v", d.Name, dt)
	}
	result, err := d.result(shapes)
	if err != nil {
		return nil, errors.Wrap(err, d.Name)
	}
	return op.Custom{
		Name: d.Name, Fixed: d.Fixed,
		Single: func() op.Function[float32] { return d.Float32(shapes) },
		Double: func() op.Function[float64] { return d.Float64(shapes) },
	}.Op(result, operands...), nil
}

func (d Definition) result(shapes []tensor.Shape) (tensor.Shape, error) {
	if d.Shape == nil {
		for i, shape := range shapes {
			if !slices.Equal(shape, shapes[0]) {
				return nil, errors.Errorf("input 1 has shape %v but input %d has %v", shapes[0], i+1, shape)
			}
		}
		return shapes[0], nil
	}
	result, err := d.Shape(shapes)
	if err == nil && len(result) > 0 && slices.Min(result) < 1 {
		err = errors.Errorf("its result would have shape %v", result)
	}
	return result, err
}

// Apply adds the op to its inputs' graph.
func (d Definition) Apply(inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	operands := make([]Operand, len(inputs))
	for i, in := range inputs {
		operands[i] = in
	}
	made, err := d.Op(operands...)
	if err != nil {
		return nil, err
	}
	return gorgonia.ApplyOp(made, inputs...)
}
