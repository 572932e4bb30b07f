package dataset

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"
)

type float interface{ float32 | float64 }

// A storable is a float, or the level of a pixel.
type storable interface{ float | uint8 }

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

func newTensor[T storable](values []T, rows int, rowShape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(append([]int{rows}, rowShape...)...), tensor.WithBacking(values))
}

func selectRows(t *tensor.Dense, rows []int) *tensor.Dense {
	switch t.Dtype() {
	case tensor.Float32:
		return newTensor(gather(t.Float32s(), layoutOf(t), rows), len(rows), t.Shape()[1:]...)
	case tensor.Uint8:
		return newTensor(gather(t.Raw, layoutOf(t), rows), len(rows), t.Shape()[1:]...)
	}
	return newTensor(gather(t.Float64s(), layoutOf(t), rows), len(rows), t.Shape()[1:]...)
}

func gather[T storable](storage []T, layout rowLayout, rows []int) []T {
	values := make([]T, 0, len(rows)*len(layout.offsets))
	inOrder := slices.IsSorted(layout.offsets) && slices.Index(layout.offsets, len(layout.offsets)-1) == len(layout.offsets)-1
	for _, row := range rows {
		if row < 0 || row >= layout.rows { // a view's storage would hide this
			panic(fmt.Sprintf("dataset: row %d selected from a set of %d rows", row, layout.rows))
		}
		from := storage[row*layout.stride:]
		if inOrder {
			values = append(values, from[:len(layout.offsets)]...)
			continue
		}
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

// checkFloats checks that t holds finite floats or the levels of images, and at least one.
func checkFloats(name string, t *tensor.Dense) error {
	shape := t.Shape()
	if slices.Min(shape) < 1 {
		return errors.Errorf("%s is empty: its shape is %v", name, shape)
	}
	levels := t.Dtype() == tensor.Uint8 && t.Dims() == 4
	if t.Dtype() != tensor.Float32 && t.Dtype() != tensor.Float64 && !levels {
		return errors.Errorf("%s holds %v, but must hold float32 or float64", name, t.Dtype())
	}
	stored := int(t.MemSize() / t.Dtype().Size())
	if _, ok := product(shape, stored); !ok || !t.IsNativelyAccessible() {
		return errors.Errorf("%s has shape %v, but its values are not all in memory", name, shape)
	}
	switch t.Dtype() {
	case tensor.Float32:
		return checkFinite(name, t.Float32s(), layoutOf(t))
	case tensor.Uint8:
		return layoutOf(t).checkWithin(name, len(t.Raw))
	}
	return checkFinite(name, t.Float64s(), layoutOf(t))
}

func (l rowLayout) checkWithin(name string, stored int) error {
	if (l.rows-1)*l.stride+slices.Max(l.offsets) >= stored {
		return errors.Errorf("%s has strides that reach past its storage", name)
	}
	return nil
}

func checkFinite[T storable](name string, storage []T, layout rowLayout) error {
	if err := layout.checkWithin(name, len(storage)); err != nil {
		return err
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

func isFinite[T storable](value T) bool { return value*0 == 0 }
