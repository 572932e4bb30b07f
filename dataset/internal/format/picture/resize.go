package picture

import (
	"bytes"
	"image"
	"image/color"
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"golang.org/x/image/draw"
)

// resized is a picture that is upright, opaque and of the wanted size.
type resized struct {
	// Levels holds a red, a green and a blue plane, row by row, or one plane if the three are the same.
	Levels []byte
	Colour bool
	// Vanished is set if the picture was white on a transparent ground, so that nothing is left of it.
	Vanished bool
	// Dim is set if it has 16 bits and uses at most 12, so that few levels are left of it.
	Dim bool
}

// resize stretches a whole picture to a size, and lays it on white.
// Saved models depend on these pixels, so neither the filter nor the ground may change.
func resize(source image.Image, o orientation, size image.Point) resized {
	stored := o.turn(size) // turning comes last, when there are few pixels to move
	small := image.NewRGBA(image.Rectangle{Max: stored})
	// Unlike ApproxBiLinear, this averages over all the pixels that shrink into one.
	draw.BiLinear.Scale(small, small.Bounds(), source, source.Bounds(), draw.Src, nil)

	area := size.X * size.Y
	levels := make([]byte, 3*area)
	red, green, blue := levels[:area], levels[area:2*area], levels[2*area:]
	for i := range area {
		at := o.stored(image.Pt(i%size.X, i/size.X), stored)
		c := small.RGBAAt(at.X, at.Y)
		ground := frame.White8 - c.A // the colours are already multiplied by alpha
		red[i], green[i], blue[i] = c.R+ground, c.G+ground, c.B+ground
	}
	const twelveBits = 16 // as a byte
	brightest := slices.Max(levels)
	p := resized{
		Levels:   levels,
		Colour:   !bytes.Equal(red, green) || !bytes.Equal(red, blue),
		Vanished: !small.Opaque() && slices.Min(levels) == frame.White8,
		Dim:      has16Bits(source.ColorModel()) && brightest > 0 && brightest <= twelveBits,
	}
	if !p.Colour {
		p.Levels = bytes.Clone(red)
	}
	return p
}

func has16Bits(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// AppendTo appends the levels as 1 or 3 channels.
func (p resized) AppendTo(pixels []byte, channels int) []byte {
	levels := p.Levels
	switch {
	case !p.Colour:
		levels = bytes.Repeat(levels, channels)
	case channels == 1:
		area := len(levels) / 3
		levels = make([]byte, area)
		for i := range levels {
			levels[i], _, _ = color.RGBToYCbCr(p.Levels[i], p.Levels[area+i], p.Levels[2*area+i])
		}
	}
	return append(pixels, levels...)
}
