package dataset

import (
	"slices"

	"gorgonia.org/tensor"
)

// The levels of white, in 8 and 16 bits.
const (
	white8  = 255
	white16 = 65535
)

func inUnitRange(values []float32) bool { return slices.Min(values) >= 0 && slices.Max(values) <= 1 }

// fit scales training images, whole numbers to [0, 1] and floats not at all, and returns them.
// On request it returns images of 8 bits as they are.
func (im *images) fit(sc *Schema, asBytes bool) *tensor.Dense {
	var levels *Range
	if asBytes && im.levels != nil {
		levels = &Range{Low: float64(slices.Min(im.levels)), High: float64(slices.Max(im.levels))}
	} else {
		im.widen()
		levels = rangeOf(im.pixels)
	}
	switch {
	case im.wholeBytes == 0:
		sc.PixelDivisor = 1
	case levels.size() <= white8:
		sc.PixelDivisor = white8
	default:
		sc.PixelDivisor = white16
	}
	divide(im.pixels, sc.PixelDivisor)
	sc.RowShape = im.shape
	sc.PixelRange = &Range{Low: levels.Low / sc.PixelDivisor, High: levels.High / sc.PixelDivisor}
	sc.Pixels = sc.PixelRange.Low >= 0 && sc.PixelRange.High <= 1
	if im.levels != nil {
		return newTensor(im.levels, len(im.levels)/sc.features(), sc.RowShape...)
	}
	return sc.tensor(im.pixels)
}

func divide(pixels []float32, divisor float64) {
	for i := range pixels {
		pixels[i] /= float32(divisor)
	}
}

// scalePixels puts later images on training's scale, each by itself, and warns if they do not land there.
func (r *reader) scalePixels(t *frame) {
	sc, im := r.fitted.Schema, t.images
	for image := range slices.Chunk(im.pixels, sc.features()) {
		divide(image, sc.divisorFor(image, im.wholeBytes))
	}
	if sc.PixelRange == nil || sc.Pixels && t.files != nil { // a picture has only one scale, however dark it is
		return
	}
	const muchDarker = 50
	got, want := rangeOf(im.pixels), sc.PixelRange
	if want.IsFar(got.Low) || want.IsFar(got.High) || got.size() > 0 && muchDarker*got.size() < want.size() {
		r.warn("%s: the pixels run from %.4g to %.4g, but in training from %.4g to %.4g: put them on the same scale",
			r.path, got.Low, got.High, want.Low, want.High)
	}
}

func (sc *Schema) divisorFor(image []float32, wholeBytes int) float64 {
	trainedOnLevels := sc.PixelDivisor > 1
	switch {
	case wholeBytes == 0 && trainedOnLevels && slices.Max(image) >= 2: // levels that were stored as floats
		return sc.PixelDivisor
	case wholeBytes == 0, sc.PixelDivisor == 1 && !sc.Pixels:
		return 1
	case wholeBytes > 1 && trainedOnLevels:
		return sc.PixelDivisor
	}
	return white8
}
