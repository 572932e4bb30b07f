package picture

import (
	"image"
	"io"

	"github.com/bep/imagemeta"
	"github.com/pkg/errors"
)

// An orientation says how to get from a place in the upright picture to the stored pixel:
// first swap the axes, then count from the far edges.
type orientation struct{ swap, fromRight, fromBottom bool }

// orientations is by EXIF's number. Any other number leaves a picture as it is.
var orientations = map[uint16]orientation{
	2: {fromRight: true},
	3: {fromRight: true, fromBottom: true},
	4: {fromBottom: true},
	5: {swap: true},
	6: {swap: true, fromBottom: true},
	7: {swap: true, fromRight: true, fromBottom: true},
	8: {swap: true, fromRight: true},
}

func readOrientation(content io.ReadSeeker, format imagemeta.ImageFormat) (found orientation, err error) {
	_, err = imagemeta.Decode(imagemeta.Options{
		R:           content,
		ImageFormat: format,
		Sources:     imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
			return tag.Tag == "Orientation" && tag.Namespace == "IFD0" // a thumbnail has its own
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch number := tag.Value.(type) {
			case uint16:
				found = orientations[number]
			case uint32: // against the standard, but some phones write it
				found = orientations[uint16(number)]
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found, errors.WithStack(err)
}

// turn converts between a stored size and an upright one.
func (o orientation) turn(p image.Point) image.Point {
	if o.swap {
		return image.Pt(p.Y, p.X)
	}
	return p
}

// stored returns where a picture of the given stored size keeps an upright pixel.
func (o orientation) stored(upright, size image.Point) image.Point {
	p := o.turn(upright)
	if o.fromRight {
		p.X = size.X - 1 - p.X
	}
	if o.fromBottom {
		p.Y = size.Y - 1 - p.Y
	}
	return p
}
