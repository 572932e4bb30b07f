package format

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/x448/float16"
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

// checkHeader refuses what the header declares, if that is past the limits or the budget.
func (a *array) checkHeader(req *frame.Request) error {
	if len(a.shape) < 1 || len(a.shape) > 4 {
		return errors.Errorf("%s: the array has %d axes, but must have from 1 to 4, with the rows first", req.Path, len(a.shape))
	}
	if slices.Min(a.shape) < 1 {
		return errors.Errorf("%s: the array is empty: its shape is %s", req.Path, phrase.Shape(a.shape))
	}
	values := frame.Product(maxFileBytes/a.element.size, a.shape...)
	if values == 0 {
		return errors.Errorf("%s: the header declares %s values of %s, above the limit of 2 GiB",
			req.Path, phrase.Shape(a.shape), phrase.Count(a.element.size, "byte"))
	}
	switch size := values / a.shape[0]; {
	case len(a.shape) <= 2:
		return cmp.Or(req.CheckColumns(size), req.CheckExtent(frame.Extent{Rows: a.shape[0], Numbers: size, Bytes: values * a.element.size}))
	case a.element.kind == 'u' && a.element.size == 1 && req.Bytes && !req.Later:
		return req.CheckBudget(a.shape[0], size, 1)
	default:
		return req.CheckBudget(a.shape[0], size, frame.FloatBytes)
	}
}

// readData compares what the header declares with what follows it, and does so before reading if the file's size is known.
func (a *array) readData(in *Input) error {
	declared, header := int64(dense.Size(a.shape)*a.element.size), in.file.given-int64(in.content.Buffered())
	size, err := in.knownSize(header + declared)
	if err == nil && (size < 0 || size == header+declared) {
		data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
		size, err = data.ReadFrom(io.LimitReader(in.content, declared+1))
		a.data, size = data.Bytes(), header+size
	}
	if err != nil || size == header+declared {
		return err
	}
	follow := fmt.Sprint(size - header)
	if size > header+declared {
		follow = "more"
	}
	return errors.Errorf("%s: the header declares %s values of %s, but %s bytes follow it: the file is damaged or cut short",
		in.Path, phrase.Shape(a.shape), phrase.Count(a.element.size, "byte"), follow)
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

// readArray reads a file in a format that holds one array.
func readArray(in *Input, format string, readHeader func(io.Reader) (*array, error)) error {
	if err := in.Refuse("the "+format+" format", option.ForText...); err != nil {
		return err
	}
	t, err := arrayFrame(in, readHeader)
	if err != nil {
		return err
	}
	t.Format = format
	return in.Yield(t)
}

// arrayFrame takes one or two axes for a table, and more for images.
func arrayFrame(in *Input, readHeader func(io.Reader) (*array, error)) (*frame.Frame, error) {
	req := in.Request
	a, err := readHeader(in.content)
	if err != nil {
		return nil, errors.WithMessage(err, req.Path)
	}
	if err = a.checkHeader(req); err == nil {
		err = a.readData(in)
	}
	if err != nil {
		return nil, err
	}
	t := &frame.Frame{Rows: a.shape[0]}
	if len(a.shape) > 2 {
		t.Images, err = a.images(req)
		return t, err
	}
	if len(a.shape) == 1 {
		a.shape = append(a.shape, 1)
	}
	source := &frame.Source{Path: req.Path}
	for i := range a.shape[1] {
		col := frame.Column{Name: frame.PositionalName(i), Source: source}
		if a.element.isText() {
			col.Text = func() []string { return arrayColumn(a, i, a.element.text) }
		} else {
			col.Numbers = func() []float64 { return arrayColumn(a, i, a.element.number) }
		}
		t.Columns = append(t.Columns, col)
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

// images reads (rows, height, width), (rows, channels, height, width), or the same with channels last.
func (a *array) images(req *frame.Request) (*frame.Images, error) {
	const mostChannels = 4
	shape, strides := a.shape, a.strides()
	if len(shape) == 3 {
		shape, strides = slices.Insert(slices.Clone(shape), 1, 1), slices.Insert(strides, 1, 0)
	} else if shape[3] <= mostChannels && shape[1] > mostChannels {
		channelsFirst := []int{0, 3, 1, 2}
		shape, strides = dense.Pick(shape, channelsFirst), dense.Pick(strides, channelsFirst)
	}
	if a.element.isText() {
		return nil, errors.Errorf("%s: the array has the shape of images, but holds text", req.Path)
	}
	size := shape[1] * shape[2] * shape[3]
	offsets := make([]int, size) // of an image's pixels from its start
	for i := range offsets {
		offsets[i] = i/shape[3]/shape[2]*strides[1] + i/shape[3]%shape[2]*strides[2] + i%shape[3]*strides[3]
	}
	im := &frame.Images{Shape: shape[1:]}
	if a.element.kind == 'i' || a.element.kind == 'u' {
		im.IntBytes = a.element.size
	}
	if a.element.kind == 'u' && a.element.size == 1 {
		im.Bytes = make([]byte, 0, shape[0]*size)
		for row := range shape[0] {
			for _, offset := range offsets {
				im.Bytes = append(im.Bytes, a.data[row*strides[0]+offset])
			}
		}
		return im, nil
	}
	im.Pixels = make([]float32, 0, shape[0]*size)
	for row := range shape[0] {
		for _, offset := range offsets {
			value := a.element.number(a.data[row*strides[0]+offset:])
			if finite := float32(value)*0 == 0; !finite || im.IntBytes > 0 && math.Abs(value) > frame.White16 {
				return nil, errors.Errorf("%s: image %d holds %v, but a pixel is a finite float, or a whole number up to %d",
					req.Path, row+1, value, frame.White16)
			}
			im.Pixels = append(im.Pixels, float32(value))
		}
	}
	return im, nil
}
