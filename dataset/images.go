package dataset

import (
	"slices"

	"github.com/pkg/errors"
)

// images holds pixels in the order (rows, channels, height, width).
type images struct {
	shape  []int // of one image
	pixels []float32
}

const brightest = 255

func inUnitRange(values []float32) bool { return slices.Min(values) >= 0 && slices.Max(values) <= 1 }

// arrayImages reads (rows, height, width), (rows, channels, height, width), or the same with channels last.
// It scales whole numbers from 0…255 to [0, 1], and takes floats as they are.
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
	whole := a.element.kind == 'i' || a.element.kind == 'u'
	pixels := make([]float32, 0, shape[0]*len(offsets))
	for row := range shape[0] {
		image := a.data[row*strides[0]:]
		for _, offset := range offsets {
			value := a.element.number(image[offset:])
			pixel := float32(value)
			if !isFinite(pixel) || whole && (value < 0 || value > brightest) {
				return nil, errors.Errorf("%s: image %d holds %v, but a pixel is a finite float, or a whole number from 0 to %d", r.path, row+1, value, brightest)
			}
			if whole {
				pixel /= brightest
			}
			pixels = append(pixels, pixel)
		}
	}
	return &images{shape: shape[1:], pixels: pixels}, nil
}
