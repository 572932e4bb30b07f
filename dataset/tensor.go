package dataset

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"
)

type float interface{ float32 | float64 }

// rowLayout locates a tensor's values in its storage, be it a view, transposed or column-major.
type rowLayout struct {
	rows, stride int
	offsets      []int // of a row's values from its start
}

func layoutOf(t *tensor.Dense) rowLayout {
	shape, strides := t.Shape(), t.Strides()
	if len(strides) != len(shape) { // tensor keeps one stride, or none, for some vectors
		step := 1
		if len(strides) > 0 {
			step = strides[0]
		}
		strides = slices.Repeat([]int{step}, len(shape))
	}
	return rowLayout{rows: shape[0], stride: strides[0], offsets: rowOffsets(shape, strides)}
}

// rowOffsets returns where each value of a row lies, in row-major order, from the row's start.
func rowOffsets(shape, strides []int) []int {
	offsets := []int{0}
	for axis := 1; axis < len(shape); axis++ {
		outer := offsets
		offsets = make([]int, 0, len(outer)*shape[axis])
		for _, start := range outer {
			for i := range shape[axis] {
				offsets = append(offsets, start+i*strides[axis])
			}
		}
	}
	return offsets
}

func newTensor[T float](values []T, rows int, rowShape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(append([]int{rows}, rowShape...)...), tensor.WithBacking(values))
}

func selectRows(t *tensor.Dense, rows []int) *tensor.Dense {
	if t.Dtype() == tensor.Float32 {
		return newTensor(gather(t.Float32s(), layoutOf(t), rows), len(rows), t.Shape()[1:]...)
	}
	return newTensor(gather(t.Float64s(), layoutOf(t), rows), len(rows), t.Shape()[1:]...)
}

func gather[T float](storage []T, layout rowLayout, rows []int) []T {
	values := make([]T, 0, len(rows)*len(layout.offsets))
	for _, row := range rows {
		if row < 0 || row >= layout.rows { // a view's storage would hide this
			panic(fmt.Sprintf("dataset: row %d selected from a set of %d rows", row, layout.rows))
		}
		from := storage[row*layout.stride:]
		for _, offset := range layout.offsets {
			values = append(values, from[offset])
		}
	}
	return values
}

// firstColumn returns the first value of each row.
func firstColumn(t *tensor.Dense) []float64 {
	layout := layoutOf(t)
	values := make([]float64, layout.rows)
	for row := range values {
		if t.Dtype() == tensor.Float32 {
			values[row] = float64(t.Float32s()[row*layout.stride])
		} else {
			values[row] = t.Float64s()[row*layout.stride]
		}
	}
	return values
}

// checkFloats checks that t holds finite floats, and at least one.
func checkFloats(name string, t *tensor.Dense) error {
	shape := t.Shape()
	if slices.Min(shape) < 1 {
		return errors.Errorf("%s is empty: its shape is %v", name, shape)
	}
	if t.Dtype() != tensor.Float32 && t.Dtype() != tensor.Float64 {
		return errors.Errorf("%s holds %v, but must hold float32 or float64", name, t.Dtype())
	}
	stored := int(t.MemSize() / t.Dtype().Size())
	if _, ok := product(shape, stored); !ok || !t.IsNativelyAccessible() {
		return errors.Errorf("%s has shape %v, but its values are not all in memory", name, shape)
	}
	if t.Dtype() == tensor.Float32 {
		return checkFinite(name, t.Float32s(), layoutOf(t))
	}
	return checkFinite(name, t.Float64s(), layoutOf(t))
}

func checkFinite[T float](name string, storage []T, layout rowLayout) error {
	if (layout.rows-1)*layout.stride+slices.Max(layout.offsets) >= len(storage) {
		return errors.Errorf("%s has strides that reach past its storage", name)
	}
	for row := range layout.rows {
		from := storage[row*layout.stride:]
		for column, offset := range layout.offsets {
			if value := from[offset]; !isFinite(value) {
				return errors.Errorf("%s holds %v in row %d, column %d", name, value, row, column)
			}
		}
	}
	return nil
}

func isFinite[T float](value T) bool { return value*0 == 0 }
