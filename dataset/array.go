package dataset

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/x448/float16"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/dataset/internal/table"
	"github.com/mercer/mercer/internal/literal"
)

// array is the content of a .npy or IDX file.
type array struct {
	shape       []int
	columnMajor bool
	element     element
	data        []byte
}

// element is a type of value, with NumPy's letter for its kind: f, i, u, b, or S and U for text.
type element struct {
	kind  byte
	size  int
	order binary.ByteOrder
}

func (e element) isText() bool { return e.kind == 'S' || e.kind == 'U' }

func (e element) number(data []byte) float64 {
	var bits uint64
	switch e.size {
	case 1:
		bits = uint64(data[0])
	case 2:
		bits = uint64(e.order.Uint16(data))
	case 4:
		bits = uint64(e.order.Uint32(data))
	default:
		bits = e.order.Uint64(data)
	}
	switch {
	case e.kind == 'f' && e.size == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case e.kind == 'f' && e.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case e.kind == 'f':
		return math.Float64frombits(bits)
	case e.kind == 'i':
		unused := 64 - 8*e.size
		return float64(int64(bits) << unused >> unused)
	}
	return float64(bits)
}

// checkSize compares what the header declares with what follows it.
func (a *array) checkSize() error {
	if len(a.shape) < 1 || len(a.shape) > 4 {
		return errors.Errorf("the array has %d axes, but must have from 1 to 4, with the rows first", len(a.shape))
	}
	if slices.Min(a.shape) < 1 {
		return errors.Errorf("the array is empty: its shape is %s", describeShape(a.shape))
	}
	if size, _ := product(append([]int{a.element.size}, a.shape...), len(a.data)); size == 0 || size != len(a.data) {
		return errors.Errorf("the header declares %s values of %s, but %d bytes follow it: "+
			"the file is damaged or cut short",
			describeShape(a.shape), phrase.Count(a.element.size, "byte"), len(a.data))
	}
	return nil
}

// strides are in bytes.
func (a *array) strides() []int {
	strides, step := make([]int, len(a.shape)), a.element.size
	for i := range a.shape {
		axis := len(a.shape) - 1 - i
		if a.columnMajor {
			axis = i
		}
		strides[axis], step = step, step*a.shape[axis]
	}
	return strides
}

type arrayParser func(content []byte) (*array, error)

func (r *reader) arrayFrame(format string, content []byte, parse arrayParser) (*frame, error) {
	if err := r.opts.refuseTextFlags(r.path, "the "+format+" format"); err != nil {
		return nil, err
	}
	a, err := parse(content)
	if err == nil {
		err = a.checkSize()
	}
	if err != nil {
		return nil, errors.WithMessage(err, r.path)
	}
	t := &frame{format: format, rows: a.shape[0]}
	if len(a.shape) > 2 {
		t.images, err = r.arrayImages(a)
		return t, err
	}
	if len(a.shape) == 1 {
		a.shape = append(a.shape, 1)
	}
	if err := table.CheckColumns(r.path, a.shape[1]); err != nil {
		return nil, err
	}
	from := &source{path: r.path, decimal: func() literal.Mark { return literal.Point }}
	for i := range a.shape[1] {
		col := column{name: positionalName(i), source: from}
		if a.element.isText() {
			col.readText = func() []string { return arrayColumn(a, i, a.element.text) }
		} else {
			col.readNumbers = func() []float64 { return arrayColumn(a, i, a.element.number) }
		}
		t.columns = append(t.columns, col)
	}
	return t, nil
}

func arrayColumn[T any](a *array, index int, decode func([]byte) T) []T {
	values, strides := make([]T, a.shape[0]), a.strides()
	for row := range values {
		values[row] = decode(a.data[row*strides[0]+index*strides[1]:])
	}
	return values
}
