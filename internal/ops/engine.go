package ops

import (
	"unsafe"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An engine runs a function on Gorgonia's values, at one precision.
type engine interface {
	forward(op *Op, inputs []gorgonia.Value) (gorgonia.Value, error)
	backward(op *Op, inputs []gorgonia.Value, upstream gorgonia.Value, grads []*tensor.Dense) error
	accumulate(total gorgonia.Value, grad *tensor.Dense) error
	zeros(shape tensor.Shape) *tensor.Dense
	value(t *tensor.Dense, shape tensor.Shape) gorgonia.Value
	token() gorgonia.Value
}

type typedEngine[T compute.Float] struct {
	function function[T]
	dtype    tensor.Dtype
	in       [][]T
	out      []T
}

// elements returns the elements of v in row-major order. They are v's own, unless it had to be rearranged.
func (e *typedEngine[T]) elements(v gorgonia.Value, shape tensor.Shape) ([]T, error) {
	if v == nil {
		return nil, errors.New("an input has no value")
	}
	if v.Dtype() != e.dtype || dense.Size(v.Shape()) != dense.Size(shape) {
		return nil, errors.Errorf("got a value of %v %v for a node of %v %v", v.Dtype(), v.Shape(), e.dtype, shape)
	}
	switch v := v.(type) {
	case *gorgonia.F32:
		return unsafe.Slice((*T)(unsafe.Pointer(v)), 1), nil
	case *gorgonia.F64:
		return unsafe.Slice((*T)(unsafe.Pointer(v)), 1), nil
	case *tensor.Dense:
		t, err := dense.Contiguous(v)
		if err != nil {
			return nil, err
		}
		return dense.Floats[T](t), nil
	}
	return nil, errors.Errorf("got a %T, not a dense tensor", v)
}

func (e *typedEngine[T]) read(op *Op, inputs []gorgonia.Value) error {
	if len(inputs) != len(op.shapes) {
		return errors.Errorf("got %d inputs, not %d", len(inputs), len(op.shapes))
	}
	e.in = e.in[:0]
	for i, v := range inputs {
		data, err := e.elements(v, op.shapes[i])
		if err != nil {
			return err
		}
		e.in = append(e.in, data)
	}
	return nil
}

func (e *typedEngine[T]) forward(op *Op, inputs []gorgonia.Value) (gorgonia.Value, error) {
	if err := e.read(op, inputs); err != nil {
		return nil, err
	}
	if e.out == nil {
		e.out = make([]T, dense.Size(op.result))
	}
	e.function.forward(op, e.in, e.out)
	return e.wrap(e.out, op.result), nil
}

func (e *typedEngine[T]) backward(op *Op, inputs []gorgonia.Value, upstream gorgonia.Value, grads []*tensor.Dense) error {
	if err := e.read(op, inputs); err != nil {
		return err
	}
	up, err := e.elements(upstream, op.result)
	if err != nil {
		return err
	}
	results := make([][]T, len(grads))
	for i, grad := range grads {
		if grad != nil {
			results[i] = dense.Floats[T](grad)
		}
	}
	e.function.backward(e.in, up, results)
	return nil
}

func (e *typedEngine[T]) accumulate(total gorgonia.Value, grad *tensor.Dense) error {
	if t, ok := total.(*tensor.Dense); ok {
		if own, err := dense.Contiguous(t); err == nil && own != t {
			return errors.New("the Lisp machine cannot hold the gradient of a view or a transposed tensor: materialise it first")
		}
	}
	sum, err := e.elements(total, grad.Shape())
	if err == nil {
		compute.Accumulate(sum, dense.Floats[T](grad))
	}
	return err
}

func (e *typedEngine[T]) zeros(shape tensor.Shape) *tensor.Dense {
	return dense.Zeros(e.dtype, dense.Size(shape))
}

func (e *typedEngine[T]) value(t *tensor.Dense, shape tensor.Shape) gorgonia.Value {
	return e.wrap(dense.Floats[T](t), shape)
}

func (e *typedEngine[T]) token() gorgonia.Value { return e.wrap([]T{0}, nil) }

// wrap makes a new header each time, because stock ops reshape and recycle the ones that they are given.
func (e *typedEngine[T]) wrap(data []T, shape tensor.Shape) gorgonia.Value {
	switch {
	case len(shape) > 0:
		return dense.Of(data, shape...)
	case e.dtype == tensor.Float32:
		return gorgonia.NewF32(float32(data[0]))
	}
	return gorgonia.NewF64(float64(data[0]))
}
