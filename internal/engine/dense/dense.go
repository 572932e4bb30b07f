// Package dense moves between tensors and the plain slices behind them.
// Apart from [Contiguous], its functions take row-major tensors of float32 or float64 with no gaps.
// Those that only move rows, and [As], take images of levels too.
package dense

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// Floats returns the elements of t, whose dtype must be T. Unlike Dense.Data, it is safe against the collector.
func Floats[T simd.Float](t *tensor.Dense) []T { return Cast[T](t.Raw) }

// Cast views raw as elements of T. It keeps nil as nil.
func Cast[T simd.Float](raw []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/simd.Size[T]())
}

// Matrix views t with a row for each index of its first axis.
func Matrix[T simd.Float](t *tensor.Dense) simd.Matrix[T] {
	return simd.Dense(Floats[T](t), Len(t), RowSize(t))
}

// Of returns a tensor backed by data.
func Of[T simd.Float](data []T, shape ...int) *tensor.Dense {
	defer runtime.KeepAlive(data) // WithBacking passes the address through a uintptr
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

// Over returns a tensor, of any dtype, that is backed by raw.
func Over(dt tensor.Dtype, raw []byte, shape ...int) *tensor.Dense {
	defer runtime.KeepAlive(raw)
	elements := reflect.SliceAt(dt.Type, unsafe.Pointer(unsafe.SliceData(raw)), len(raw)/int(dt.Size()))
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(elements.Interface()))
}

// Zeros returns a new tensor, of any dtype.
func Zeros(dt tensor.Dtype, shape ...int) *tensor.Dense {
	return Over(dt, Bytes(Size(shape)*int(dt.Size())), shape...)
}

// Bytes returns zeroed memory that is aligned for any dtype.
func Bytes(n int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(make([]uint64, simd.CeilDiv(n, 8))))), n)
}

// CloneBytes returns a copy that is aligned for any dtype.
func CloneBytes(raw []byte) []byte { return append(Bytes(len(raw))[:0], raw...) }

// Size returns the number of elements in a shape.
func Size(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

// AtLeastVector returns a shape, or for a scalar's that of one element.
func AtLeastVector(shape []int) []int {
	if len(shape) == 0 {
		return []int{1}
	}
	return shape
}

// Len returns the length of t's first axis.
func Len(t *tensor.Dense) int { return t.Shape()[0] }

// RowShape returns t's shape without its first axis.
func RowShape(t *tensor.Dense) []int { return slices.Clone(t.Shape()[1:]) }

// RowSize returns the number of elements in one row.
func RowSize(t *tensor.Dense) int { return Size(t.Shape()[1:]) }

// Batch returns the shape of this many rows.
func Batch(rows int, rowShape []int) []int { return append([]int{rows}, rowShape...) }

// Rows returns a tensor over rows from to to of t.
func Rows(t *tensor.Dense, from, to int) *tensor.Dense {
	size := len(t.Raw) / Len(t)
	return Over(t.Dtype(), t.Raw[from*size:to*size], Batch(to-from, t.Shape()[1:])...)
}

// Flat returns a tensor over t, with each row flattened.
func Flat(t *tensor.Dense) *tensor.Dense { return Over(t.Dtype(), t.Raw, Len(t), RowSize(t)) }

// Clone returns a copy of t.
func Clone(t *tensor.Dense) *tensor.Dense {
	out := Zeros(t.Dtype(), t.Shape()...)
	copy(out.Raw, t.Raw)
	return out
}

// Select returns a copy of some rows of t.
func Select(t *tensor.Dense, rows []int) *tensor.Dense {
	out, size := Zeros(t.Dtype(), Batch(len(rows), t.Shape()[1:])...), len(t.Raw)/Len(t)
	for i, row := range rows {
		copy(out.Raw[i*size:], t.Raw[row*size:][:size])
	}
	return out
}

// Cycle returns a copy of so many rows of t, from one of them on. After the last it goes on from the first.
func Cycle(t *tensor.Dense, from, count int) *tensor.Dense {
	rows := make([]int, count)
	for i := range rows {
		rows[i] = (from + i) % Len(t)
	}
	return Select(t, rows)
}

// At returns one value of a row of floats.
func At(t *tensor.Dense, row, feature int) float64 {
	at := row*RowSize(t) + feature
	if t.Dtype() == tensor.Float64 {
		return Floats[float64](t)[at]
	}
	return float64(Floats[float32](t)[at])
}

// Column returns a copy of one feature's values.
func Column(t *tensor.Dense, feature int) []float64 {
	values := make([]float64, Len(t))
	for row := range values {
		values[row] = At(t, row, feature)
	}
	return values
}

// Float64s returns a copy of t's elements.
func Float64s(t *tensor.Dense) []float64 {
	if t.Dtype() == tensor.Float64 {
		return slices.Clone(Floats[float64](t))
	}
	return convert[float64](Floats[float32](t))
}

// From returns a new tensor that holds data, rounded to dt.
func From(dt tensor.Dtype, data []float64, shape ...int) *tensor.Dense {
	if dt == tensor.Float32 {
		return Of(convert[float32](data), shape...)
	}
	return Of(slices.Clone(data), shape...)
}

// FromInts is [From] for a vector of whole numbers.
func FromInts(dt tensor.Dtype, data []int) *tensor.Dense {
	return As(dt, Of(convert[float64](data), len(data)))
}

// As returns t, or a copy of it in another precision.
func As(dt tensor.Dtype, t *tensor.Dense) *tensor.Dense {
	if t.Dtype() == dt {
		return t
	}
	if HoldsLevels(t) {
		pixels := Zeros(dt, t.Shape()...)
		Widen(dt, pixels.Raw, t.Raw)
		return pixels
	}
	return From(dt, Float64s(t), t.Shape()...)
}

func convert[To simd.Float, From simd.Float | int](data []From) []To {
	out := make([]To, len(data))
	for i, v := range data {
		out[i] = To(v)
	}
	return out
}

// IsFloat reports whether dt is float32 or float64.
func IsFloat(dt tensor.Dtype) bool { return dt == tensor.Float32 || dt == tensor.Float64 }

// Contiguous returns t, or a row-major copy of it if it is a strided view, transposed or column-major.
func Contiguous(t *tensor.Dense) (*tensor.Dense, error) {
	switch {
	case t == nil:
		return nil, errors.New("the tensor is nil")
	case t.Dtype().Type == nil || Size(t.Shape()) == 0 || len(t.Raw) == 0:
		return nil, errors.Errorf("the tensor of shape %v is empty", t.Shape())
	case !IsFloat(t.Dtype()):
		return nil, errors.Errorf("the tensor holds %v, not float32 or float64", t.Dtype())
	}
	return InRowOrder(t), nil
}

// InRowOrder is [Contiguous] for a tensor of any dtype that is known not to be empty.
func InRowOrder(t *tensor.Dense) *tensor.Dense {
	shape, strides, width := t.Shape(), t.Strides(), int(t.Dtype().Size())
	if len(strides) != len(shape) { // a row or column vector has one stride, or none
		strides = slices.Repeat([]int{slices.Max(append([]int{1}, strides...))}, len(shape))
	}
	size, inOrder := 1, true
	for axis, n := range slices.Backward(shape) {
		inOrder = inOrder && (n == 1 || strides[axis] == size)
		size *= n
	}
	if inOrder && len(t.Raw) == size*width {
		return t
	}
	out := Zeros(t.Dtype(), shape...)
	for i := range size {
		at, rest := 0, i
		for axis, n := range slices.Backward(shape) {
			at += rest % n * strides[axis]
			rest /= n
		}
		copy(out.Raw[i*width:], t.Raw[at*width:][:width])
	}
	return out
}

// ToMat returns a copy of t, with each row flattened.
func ToMat(t *tensor.Dense) *mat.Dense {
	return mat.NewDense(Len(t), RowSize(t), Float64s(t))
}

// OfMat returns a tensor over a matrix that is no slice of another.
func OfMat(m *mat.Dense) *tensor.Dense {
	raw := m.RawMatrix()
	return Of(raw.Data, raw.Rows, raw.Cols)
}
