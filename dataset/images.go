package dataset

import (
	"math"
	"slices"

	"github.com/pkg/errors"
)

// images holds pixels in the order (rows, channels, height, width).
type images struct {
	shape      []int     // of one image
	pixels     []float32 // as stored, until they are scaled
	levels     []byte    // in place of pixels, for images of 8 bits that have yet to be widened
	wholeBytes int       // the size of a pixel that is stored as a whole number; 0 for floats
}

// widen turns any levels into pixels.
func (im *images) widen() {
	if im.levels == nil {
		return
	}
	im.pixels = make([]float32, len(im.levels))
	for i, level := range im.levels {
		im.pixels[i] = float32(level)
	}
	im.levels = nil
}

// arrayImages reads (rows, height, width), (rows, channels, height, width), or the same with channels last.
func (r *reader) arrayImages(a *array) (*images, error) {
	shape, strides := a.shape, a.strides()
	const mostChannels = 4
	if len(shape) == 3 {
		shape, strides = slices.Insert(slices.Clone(shape), 1, 1), slices.Insert(strides, 1, 0)
	} else if shape[3] <= mostChannels && shape[1] > mostChannels {
		channelsFirst := []int{0, 3, 1, 2}
		shape, strides = pick(shape, channelsFirst), pick(strides, channelsFirst)
	}
	if a.element.isText() {
		return nil, errors.Errorf("%s: the array has the shape of images, but holds text", r.path)
	}
	if err := checkSize(r.path, shape[0], shape[1]*shape[2]*shape[3]); err != nil {
		return nil, err
	}
	offsets := rowOffsets(shape, strides)
	if a.element.kind == 'u' && a.element.size == 1 {
		levels := make([]byte, 0, shape[0]*len(offsets))
		for row := range shape[0] {
			for _, offset := range offsets {
				levels = append(levels, a.data[row*strides[0]+offset])
			}
		}
		return &images{shape: shape[1:], levels: levels, wholeBytes: 1}, nil
	}
	whole := a.element.kind == 'i' || a.element.kind == 'u'
	pixels := make([]float32, 0, shape[0]*len(offsets))
	for row := range shape[0] {
		image := a.data[row*strides[0]:]
		for _, offset := range offsets {
			value := a.element.number(image[offset:])
			pixel := float32(value)
			if !isFinite(pixel) || whole && math.Abs(value) > white16 {
				return nil, errors.Errorf("%s: image %d holds %v, but a pixel is a finite float, "+
					"or a whole number up to %d",
					r.path, row+1, value, white16)
			}
			pixels = append(pixels, pixel)
		}
	}
	read := &images{shape: shape[1:], pixels: pixels}
	if whole {
		read.wholeBytes = a.element.size
	}
	return read, nil
}
