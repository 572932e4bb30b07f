package op

import (
	"reflect"
	"unsafe"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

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

// Elements returns v's, of any dtype, in row-major order. It checks only their number, because a stock op may have reshaped v in place.
func Elements(v gorgonia.Value, dt tensor.Dtype, shape tensor.Shape) ([]byte, error) {
	if v == nil {
		return nil, errors.New("an input has no value")
	}
	if v.Dtype() != dt || dense.Size(v.Shape()) != dense.Size(shape) {
		return nil, errors.Errorf("got a value of %v %v for a node of %v %v", v.Dtype(), v.Shape(), dt, shape)
	}
	switch v := v.(type) {
	case *tensor.Dense:
		return dense.InRowOrder(v).Raw, nil
	case gorgonia.Scalar:
		return unsafe.Slice((*byte)(reflect.ValueOf(v).UnsafePointer()), dt.Size()), nil
	}
	return nil, errors.Errorf("got a %T, not a scalar or a dense tensor", v)
}

// firstByte identifies a value that an op returned, whatever header it now has.
func firstByte(v gorgonia.Value) *byte {
	t, err := Tensor(v)
	if err != nil {
		return nil
	}
	return &t.Raw[0]
}

// ValueOver returns a value of some elements. It makes a new header each time, because stock ops reshape and recycle the ones that they are given.
func ValueOver(dt tensor.Dtype, raw []byte, shape tensor.Shape) gorgonia.Value {
	switch {
	case len(shape) > 0:
		return dense.Over(dt, raw, shape...)
	case dt == tensor.Float32:
		return (*gorgonia.F32)(&dense.Cast[float32](raw)[0])
	case dt == tensor.Float64:
		return (*gorgonia.F64)(&dense.Cast[float64](raw)[0])
	}
	return gorgonia.NewConstant(dense.Over(dt, raw, 1).Get(0)).Value()
}
