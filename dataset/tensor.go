package dataset

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// stored returns a valid set's tensor in row-major order, be it a view, transposed or column-major.
func stored(t *tensor.Dense) *tensor.Dense {
	t, err := dense.Stored(t)
	if err != nil {
		panic(errors.WithMessage(err, "dataset: the set is not valid"))
	}
	return t
}

func selectRows(t *tensor.Dense, rows []int) *tensor.Dense {
	for _, row := range []int{slices.Min(rows), slices.Max(rows)} {
		if row < 0 || row >= dense.Len(t) { // the storage of a part of a tensor would hide this
			panic(fmt.Sprintf("dataset: row %d selected from a set of %d rows", row, dense.Len(t)))
		}
	}
	return dense.Select(stored(t), rows)
}

// checkFloats checks that t holds finite floats or images of bytes, and at least one.
func checkFloats(name string, t *tensor.Dense) error {
	shape := t.Shape()
	switch {
	case slices.Min(shape) < 1:
		return errors.Errorf("%s is empty: its shape is %v", name, shape)
	case !dense.IsFloat(t.Dtype()) && !dense.HoldsLevels(t):
		return errors.Errorf("%s holds %v, but must hold float32 or float64", name, t.Dtype())
	}
	held, last := int(t.MemSize()/t.Dtype().Size()), 0
	for axis, n := range shape {
		if strides := t.Strides(); len(strides) > 0 { // tensor keeps one stride, or none, for some vectors
			last += (n - 1) * strides[min(axis, len(strides)-1)]
		}
	}
	switch {
	case frame.Product(held, shape...) == 0 || !t.IsNativelyAccessible():
		return errors.Errorf("%s has shape %v, but its values are not all in memory", name, shape)
	case last >= held:
		return errors.Errorf("%s has strides that reach past its storage", name)
	case dense.HoldsLevels(t):
		return nil
	}
	t = stored(t)
	if i := dense.FirstNonFinite(t); i >= 0 {
		row, column := i/dense.RowSize(t), i%dense.RowSize(t)
		return errors.Errorf("%s holds %v in row %d, column %d", name, t.Get(i), row, column)
	}
	return nil
}
