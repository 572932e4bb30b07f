package picture

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"golang.org/x/image/draw"
)

// A canvas is what pictures are brought to.
type canvas struct {
	Size     image.Point
	Channels int
	Deep     bool // it has 16 bits
	Padding  frame.Padding
}

// resized is a picture that is upright, opaque and of the canvas's size.
type resized struct {
	Planes [3][]uint16 // red, green and blue, row by row
	Colour bool
	// Vanished is set if the picture was white on a transparent ground, so that nothing is left of it.
	Vanished bool
}

// fitted returns the largest size within the canvas that has a picture's proportions.
func (c canvas) fitted(picture image.Point) image.Point {
	scale := min(float64(c.Size.X)/float64(picture.X), float64(c.Size.Y)/float64(picture.Y))
	side := func(pixels int) int { return max(1, int(math.Round(scale*float64(pixels)))) }
	return image.Pt(side(picture.X), side(picture.Y))
}

// resize lays a whole picture on white, in the middle of the canvas. With no padding it stretches it.
// Saved models depend on these pixels, so neither the filter nor the ground may change.
func (c canvas) resize(source image.Image, o orientation) (p resized) {
	size := c.Size
	if c.Padding != "" {
		size = c.fitted(o.turn(source.Bounds().Size()))
	}
	stored := o.turn(size) // turning comes last, when there are few pixels to move
	small, shift := draw.RGBA64Image(image.NewRGBA(image.Rectangle{Max: stored})), 8
	if c.Deep {
		small, shift = image.NewRGBA64(small.Bounds()), 0
	}
	// Unlike ApproxBiLinear, this averages over all the pixels that shrink into one.
	draw.BiLinear.Scale(small, small.Bounds(), source, source.Bounds(), draw.Src, nil)

	opaque, white := true, true
	for i := range size.X * size.Y {
		at := o.stored(image.Pt(i%size.X, i/size.X), stored)
		pixel := small.RGBA64At(at.X, at.Y)
		ground := frame.White16 - pixel.A // the colours are already multiplied by alpha
		for channel, level := range [...]uint16{pixel.R, pixel.G, pixel.B} {
			p.Planes[channel], white = append(p.Planes[channel], (level+ground)>>shift), white && level == pixel.A
		}
		opaque = opaque && ground == 0
	}
	p.Vanished, p.Colour = white && !opaque, !slices.Equal(p.Planes[0], p.Planes[1]) || !slices.Equal(p.Planes[0], p.Planes[2])
	for channel := 0; size != c.Size && channel < len(p.Planes); channel++ {
		p.Planes[channel] = c.pad(p.Planes[channel], size)
	}
	return p
}

func (c canvas) pad(plane []uint16, size image.Point) []uint16 {
	level := uint16(frame.White8/2 + 1)
	if c.Padding == frame.EdgePadding {
		edge := slices.Concat(plane[:size.X], plane[len(plane)-size.X:])
		for row := range slices.Chunk(plane, size.X) {
			edge = append(edge, row[0], row[size.X-1])
		}
		slices.Sort(edge)
		level = edge[len(edge)/2]
	}
	padded, corner := slices.Repeat([]uint16{level}, c.Size.X*c.Size.Y), c.Size.Sub(size).Div(2)
	for y := range size.Y {
		copy(padded[(corner.Y+y)*c.Size.X+corner.X:], plane[y*size.X:][:size.X])
	}
	return padded
}

// appendLevels appends a picture as 1 or 3 channels. Grey is the luma of JPEG.
func appendLevels[T byte | float32](pixels []T, p resized, channels int) []T {
	for _, plane := range p.Planes[:channels] {
		for i, level := range plane {
			if channels == 1 {
				level = uint16((19595*uint32(level) + 38470*uint32(p.Planes[1][i]) + 7471*uint32(p.Planes[2][i]) + 1<<15) >> 16)
			}
			pixels = append(pixels, T(level))
		}
	}
	return pixels
}

// canvas is training's for later pictures. Otherwise it has the most channels and bits that the pictures can need.
func (l *imageList) canvas() canvas {
	if t := l.Trained; l.Later {
		return canvas{image.Pt(t.RowShape[2], t.RowShape[1]), t.RowShape[0], t.Deep, t.Padding}
	}
	c := canvas{Size: cmp.Or(l.Size, defaultSize(l.files)), Channels: 1, Padding: frame.EdgePadding}
	if slices.ContainsFunc(l.files, func(f file) bool { return !f.Grey }) {
		c.Channels = 3
	}
	c.Deep = slices.ContainsFunc(l.files, func(f file) bool { return f.Deep })
	// Grey bars show a picture's proportions even if it is all one colour. But a model must have seen enough of them,
	// and they would swamp the narrow range that a camera of 16 bits may use.
	if !c.Deep && 10*lists.Count(l.files, func(f file) bool { return c.fitted(f.Size) != c.Size }) > len(l.files) {
		c.Padding = frame.GreyPadding
	}
	return c
}

// defaultSize is small, because training's time grows with the area. It has the proportions that most pictures share, or is square.
func defaultSize(files []file) image.Point {
	const side, shortest = 64, 8
	box := canvas{Size: image.Pt(side, side)}
	first := files[0].Size
	switch {
	case max(first.X, first.Y) <= side && !slices.ContainsFunc(files, func(f file) bool { return f.Size != first }):
		return first
	case 2*lists.Count(files, func(f file) bool { return max(f.Size.X, f.Size.Y) < side }) > len(files):
		box.Size = box.Size.Div(2)
	}
	counts := map[image.Point]int{}
	for _, f := range files {
		size := box.fitted(f.Size)
		if counts[size]++; 5*counts[size] > 4*len(files) {
			return image.Pt(max(size.X, shortest), max(size.Y, shortest))
		}
	}
	return box.Size
}
