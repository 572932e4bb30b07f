package dataset

import (
	"cmp"
	"image"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// pixelsOf returns the images as floats, not yet scaled. It lets go of any bytes.
func pixelsOf(im *frame.Images) []float32 {
	if im.Bytes != nil {
		im.Pixels, im.Bytes = lists.Map(im.Bytes, func(level byte) float32 { return float32(level) }), nil
	}
	return im.Pixels
}

func divide(pixels []float32, divisor float64) {
	for i := range pixels {
		pixels[i] /= float32(divisor)
	}
}

// fitImages scales training images, integers to [0, 1] and floats not at all, and returns them.
// If the options ask for it, images of 8 bits stay bytes.
func (r *reader) fitImages(im *frame.Images) *tensor.Dense {
	sc, asBytes := r.schema, r.Bytes && im.Bytes != nil
	var pixels []float32
	var seen *Range
	if asBytes {
		seen = &Range{Low: float64(slices.Min(im.Bytes)), High: float64(slices.Max(im.Bytes))}
	} else {
		pixels = pixelsOf(im)
		seen = rangeOf(pixels)
	}
	switch {
	case im.IntBytes == 0:
		sc.PixelDivisor = 1
	case seen.size() <= frame.White8 && (im.Padding == "" || im.IntBytes == 1): // an array may hold bytes in a wider type
		sc.PixelDivisor = frame.White8
	default:
		sc.PixelDivisor = frame.White16
	}
	sc.RowShape, sc.PixelRange = im.Shape, &Range{Low: seen.Low / sc.PixelDivisor, High: seen.High / sc.PixelDivisor}
	sc.Padding = string(cmp.Or(im.Padding, frame.EdgePadding))
	sc.Pixels = sc.PixelRange.Low >= 0 && sc.PixelRange.High <= 1
	r.index()
	if asBytes {
		return dense.Over(tensor.Uint8, im.Bytes, dense.Batch(len(im.Bytes)/sc.features(), sc.RowShape)...)
	}
	divide(pixels, sc.PixelDivisor)
	return sc.tensor(pixels)
}

// encodeImages puts later images on training's scale, each by itself, and warns if they do not land there.
func (r *reader) encodeImages(t *frame.Frame) (*tensor.Dense, error) {
	if err := r.Refuse("images", option.ForColumns...); err != nil {
		return nil, err
	}
	sc, im, pixels := r.schema, t.Images, pixelsOf(t.Images)
	switch flattened := len(sc.RowShape) == 1 && dense.Size(im.Shape) == sc.features(); {
	case len(sc.Columns) > 0:
		return nil, errors.Errorf("%s: the data is images, but the model was trained on a table", r.Path)
	case !flattened && !slices.Equal(im.Shape, sc.RowShape):
		return nil, errors.Errorf("%s: the images are %s, but the model takes %s",
			r.Path, phrase.Shape(im.Shape), phrase.Shape(sc.RowShape))
	case sc.PixelDivisor == 0 && im.IntBytes > 0 && rangeOf(pixels).size() > frame.White8:
		return nil, errors.Errorf("%s: the images have 16 bits, but the model was not trained on such: save them as floats",
			r.Path)
	}
	for one := range slices.Chunk(pixels, sc.features()) {
		divide(one, sc.divisorFor(one, im.IntBytes))
	}
	if want := sc.PixelRange; want != nil && (!sc.Pixels || t.Files == nil) { // a picture has one scale, however dark it is
		const muchDarker = 50
		got := rangeOf(pixels)
		if want.IsFar(got.Low) || want.IsFar(got.High) || got.size() > 0 && muchDarker*got.size() < want.size() {
			r.Warn("%s: the pixels run from %.4g to %.4g, but in training from %.4g to %.4g: put them on the same scale",
				r.Path, got.Low, got.High, want.Low, want.High)
		}
	}
	return sc.tensor(pixels), nil
}

func (sc *Schema) divisorFor(pixels []float32, intBytes int) float64 {
	trainedOnInts := sc.PixelDivisor > 1
	switch {
	case intBytes == 0 && trainedOnInts && slices.Max(pixels) >= 2: // integers that were stored as floats
		return sc.PixelDivisor
	case intBytes == 0, sc.PixelDivisor == 1 && !sc.Pixels:
		return 1
	case intBytes > 1 && trainedOnInts:
		return sc.PixelDivisor
	}
	return frame.White8
}

// checkSizeOption refuses Size for training data that is not pictures, and lets later data only repeat training's.
func (r *reader) checkSizeOption(t *frame.Frame) error {
	switch shape := r.Trained.RowShape; {
	case r.Size == image.Point{}:
	case !r.Later && t.Files == nil, r.Later && len(shape) != 3:
		return setting.Errorf("%s: %s applies only to PNG and JPEG pictures", r.Path, option.Size)
	case r.Later && r.Size != image.Pt(shape[2], shape[1]):
		return setting.Errorf("%s: the model takes pictures of %dx%d, so leave out %s", r.Path, shape[2], shape[1], option.Size)
	}
	return nil
}
