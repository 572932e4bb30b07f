package op

import (
	"slices"
	"unsafe"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An engine runs a function on Gorgonia's values, at one precision.
type engine interface {
	forward(p pass, inputs []gorgonia.Value, out []byte) error
	backward(inputs []gorgonia.Value, upstream gorgonia.Value, l layout, packed []byte) error
}

type typedEngine[T simd.Float] struct {
	*blueprint
	function  function[T]
	in, grads [][]T
}

func newEngine[T simd.Float](b *blueprint, f function[T], inputs int) engine {
	return &typedEngine[T]{b, f, make([][]T, inputs), make([][]T, inputs)}
}

func (e *typedEngine[T]) read(inputs []gorgonia.Value) error {
	if len(inputs) != len(e.shapes) {
		return errors.Errorf("got %d inputs, not %d", len(inputs), len(e.shapes))
	}
	for i, v := range inputs {
		raw, err := elements(v, e.dtype, e.shapes[i])
		if err != nil {
			return err
		}
		e.in[e.places[i]] = dense.Cast[T](raw)
	}
	return nil
}

func (e *typedEngine[T]) forward(p pass, inputs []gorgonia.Value, out []byte) error {
	if err := e.read(inputs); err != nil {
		return err
	}
	e.function.forward(p, e.in, dense.Cast[T](out))
	return nil
}

func (e *typedEngine[T]) backward(inputs []gorgonia.Value, upstream gorgonia.Value, l layout, packed []byte) error {
	if err := e.read(inputs); err != nil {
		return err
	}
	up, err := elements(upstream, e.dtype, e.result)
	if err != nil {
		return err
	}
	for i, place := range e.places[:e.variables] {
		e.grads[place] = dense.Cast[T](l.of(i, packed))
	}
	if slices.ContainsFunc(e.grads, func(grad []T) bool { return grad != nil }) {
		e.function.backward(e.in, dense.Cast[T](up), e.grads)
	}
	return nil
}

// Tensor returns a contiguous tensor of v's elements. Unless v had to be rearranged, they are v's own.
func Tensor(v gorgonia.Value) (*tensor.Dense, error) {
	switch v := v.(type) {
	case *gorgonia.F32:
		return dense.Of(unsafe.Slice((*float32)(v), 1), 1), nil
	case *gorgonia.F64:
		return dense.Of(unsafe.Slice((*float64)(v), 1), 1), nil
	case *tensor.Dense:
		return dense.Contiguous(v)
	}
	return nil, errors.Errorf("got a %T, not a float or a dense tensor", v)
}

// elements checks only the size of v, because a stock op may have reshaped it in place.
func elements(v gorgonia.Value, dt tensor.Dtype, shape tensor.Shape) ([]byte, error) {
	if v == nil {
		return nil, errors.New("an input has no value")
	}
	if v.Dtype() != dt || dense.Size(v.Shape()) != dense.Size(shape) {
		return nil, errors.Errorf("got a value of %v %v for a node of %v %v", v.Dtype(), v.Shape(), dt, shape)
	}
	t, err := Tensor(v)
	if err != nil {
		return nil, err
	}
	return t.Raw, nil
}

// firstByte identifies a value that an op returned, whatever header it now has.
func firstByte(v gorgonia.Value) *byte {
	t, err := Tensor(v)
	if err != nil {
		return nil
	}
	return &t.Raw[0]
}

// valueOver makes a new header each time, because stock ops reshape and recycle the ones that they are given.
func valueOver(dt tensor.Dtype, raw []byte, shape tensor.Shape) gorgonia.Value {
	switch {
	case len(shape) > 0:
		return dense.Over(dt, raw, shape...)
	case dt == tensor.Float32:
		return (*gorgonia.F32)(&dense.Cast[float32](raw)[0])
	}
	return (*gorgonia.F64)(&dense.Cast[float64](raw)[0])
}
