package conv

import (
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Winograd's method (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks") reads a line of pixels and a
// line of a filter as polynomials, and multiplies their values at a few points. With six points along each axis, 36
// products give a tile of 4×4 outputs of a 3×3 window, in place of 144. With eight, 64 give that of a 5×5 one, in place of 400.

// side is that of a tile. It is even, so that no band of tiles parts a square that is pooled.
const side = 4

// finitePoints, for each size of window, lose few digits, and their powers are exact in binary. The last point is infinity.
var finitePoints = map[int]roots{3: {0, 0.625, -0.625, 1.5, -1.5}, 5: {0, 0.5, -0.5, 1, -1, 2, -2}}

type roots []float64

// A basis takes a tile's pixels, along one axis, to the points. Its transpose takes the points back to pixels.
type basis[T simd.Float] struct {
	simd.Matrix[T]        // a row for each point, and a column for each pixel
	pad            [2]int // how far the first tile starts outside the image
}

type winograd[T simd.Float] struct {
	channelsLast[T]
	in, out basis[T]
	kernel  simd.Matrix[T] // from a window's taps to the points along both axes
}

// suitsWinograd reports whether a window has tiles.
func suitsWinograd(w compute.Window) bool {
	unit := [2]int{1, 1}
	return w.Stride == unit && w.Dilation == unit && w.Size[0] == w.Size[1] && finitePoints[w.Size[0]] != nil
}

func newWinograd[T simd.Float](w compute.Window) *winograd[T] {
	taps, finite := w.Size[0], finitePoints[w.Size[0]]
	points := len(finite) + 1
	in, out, kernel := make([]T, points*points), make([]T, points*side), make([]T, points*points*taps*taps)
	line := make([][]float64, points) // the kernel along one axis
	for i := range points {
		coefficients, value := finite.vanishingBut(i)
		for j, c := range coefficients {
			in[i*points+j] = T(c)
		}
		for j, power := range finite.powers(i, side, 1) {
			out[i*side+j] = T(power)
		}
		line[i] = finite.powers(i, taps, 1/value)
	}
	for at := range kernel {
		point, tap := at/(taps*taps), at%(taps*taps)
		kernel[at] = T(line[point/points][tap/taps] * line[point%points][tap%taps])
	}
	return &winograd[T]{
		in:     basis[T]{simd.Dense(in, points, points), w.Pad},
		out:    basis[T]{Matrix: simd.Dense(out, points, side)},
		kernel: simd.Dense(kernel, points*points, taps*taps),
	}
}

// vanishingBut returns the polynomial whose roots are the other finite points, lowest power first, and its value at this one.
func (finite roots) vanishingBut(point int) (coefficients []float64, value float64) {
	coefficients = make([]float64, len(finite)+1)
	coefficients[0], value = 1, 1
	for other, root := range finite {
		if other == point {
			continue
		}
		lower := 0.0
		for j, c := range coefficients {
			coefficients[j], lower = lower-root*c, c
		}
		if point < len(finite) {
			value *= finite[point] - root
		}
	}
	return coefficients, value
}

// powers returns a point's first n, times a factor. At infinity only the highest counts.
func (finite roots) powers(point, n int, factor float64) []float64 {
	all := make([]float64, n)
	if point == len(finite) {
		all[n-1] = factor
		return all
	}
	for i := range all {
		all[i] = factor * math.Pow(finite[point], float64(i))
	}
	return all
}

// inside returns the part of the basis whose pixels lie in an image of this size, and the first of them.
// The rest meets zero padding.
func (b basis[T]) inside(size, axis, tile int) (weights simd.Matrix[T], from int) {
	first := tile*side - b.pad[axis]
	from = max(0, first)
	return b.Sub(0, from-first, b.Rows, max(0, min(size, first+b.Cols)-from)), from
}

// tiles holds a band of tiles at the points: for each point a matrix, with a row for each tile of each image.
type tiles[T simd.Float] struct {
	simd.Matrix[T]     // a point to a row
	first, lines   int // in tiles
	across         int
	channels       int
}

func (m *winograd[T]) tiles(buffer *[]T, band compute.Images, line, channels int) tiles[T] {
	const skew = 16 // keeps the points' rows from falling in the same cache sets
	t := tiles[T]{first: line / side, lines: simd.CeilDiv(band.Height, side), across: simd.CeilDiv(band.Width, side), channels: channels}
	size := t.lines * t.across * band.Count * channels
	t.Matrix = simd.Reuse(buffer, m.kernel.Rows, size+skew).Left(size)
	return t
}

func (t tiles[T]) at(point int) simd.Matrix[T] {
	return simd.Matrix[T]{Data: t.Data[point*t.Stride:], Rows: t.Cols / t.channels, Cols: t.channels, Stride: t.channels}
}

// alongLine takes a line of tiles between the points and half, which is at the points down but not across.
func (b basis[T]) alongLine(r simd.Routines[T], t tiles[T], line int, half simd.Matrix[T], depth int, toPixels bool) {
	width := half.Cols / depth
	for x := range t.across {
		weights, from := b.inside(width, 1, x)
		from = min(from, width-1)
		// These are views, spelt out because so little is done with each. A batch goes through the points down.
		pixels := simd.Matrix[T]{Data: half.Data[from*depth:], Rows: weights.Cols, Cols: depth, Stride: depth}
		values := simd.Matrix[T]{Data: t.Data[(line*t.across+x)*depth:], Rows: b.Rows, Cols: depth, Stride: t.Stride}
		if toPixels {
			r.Products(pixels, weights.T(), values, b.Cols > side, simd.Batch{Count: b.Rows, C: half.Stride, B: b.Rows * t.Stride})
		} else {
			r.Products(values, weights.N(), pixels, false, simd.Batch{Count: b.Rows, C: b.Rows * t.Stride, B: half.Stride})
		}
	}
}

// toPoints fills t from a sheet, in which its tiles begin at the line of tiles first.
func (b basis[T]) toPoints(w *worker[T], t tiles[T], from sheet[T], first int) {
	half := simd.Reuse(&w.half, b.Rows, from.lines().Cols)
	for line := range t.lines {
		weights, top := b.inside(from.Height, 0, first+line)
		w.simd.Product(half, weights.N(), from.lines().Band(top, weights.Cols), false)
		b.alongLine(w.simd, t, line, half, from.Planes(), false)
	}
}

// toPixels is the transpose of toPoints. Where tiles overlap it adds to the sheet.
func (b basis[T]) toPixels(w *worker[T], to sheet[T], t tiles[T], first int) {
	half, overlaps := simd.Reuse(&w.half, b.Rows, to.lines().Cols), b.Cols > side
	for line := range t.lines {
		if overlaps {
			clear(half.Data)
		}
		b.alongLine(w.simd, t, line, half, to.Planes(), true)
		weights, top := b.inside(to.Height, 0, first+line)
		w.simd.Product(to.lines().Band(top, weights.Cols), weights.T(), half, overlaps)
	}
}

func (m *winograd[T]) shape(f *bank[T], channels, outputs int) {
	f.reset(m.kernel.Rows, channels, outputs)
}

func (m *winograd[T]) mix(f *bank[T], channel int, taps simd.Matrix[T]) {
	simd.For[T]().Product(f.row(channel), m.kernel.N(), taps, false)
}

func (m *winograd[T]) unmix(taps simd.Matrix[T], f *bank[T], channel int) {
	simd.For[T]().Product(taps, m.kernel.T(), f.row(channel), false)
}

func (m *winograd[T]) forward(w *worker[T], f *bank[T], products sheet[T], line int) {
	in := m.tiles(&w.inPoints, products.Images, line, w.x.Channels)
	out := m.tiles(&w.outPoints, products.Images, line, products.Channels)
	m.in.toPoints(w, in, w.x, in.first)
	w.simd.Products(out.at(0), in.at(0).N(), f.at(0), false, simd.Batch{Count: f.terms, C: out.Stride, A: in.Stride, B: f.stride()})
	m.out.toPixels(w, products, out, 0)
}

func (m *winograd[T]) backward(w *worker[T], f *bank[T], upstream sheet[T], line int) {
	in := m.tiles(&w.inPoints, upstream.Images, line, w.x.Channels)
	out := m.tiles(&w.outPoints, upstream.Images, line, upstream.Channels)
	m.out.toPoints(w, out, upstream, 0)
	if w.forFilters {
		m.in.toPoints(w, in, w.x, in.first)
	}
	for point := range m.kernel.Rows {
		if w.forFilters {
			w.simd.Product(w.bankGrad.at(point), in.at(point).T(), out.at(point), true)
		}
		if w.forX {
			w.simd.Product(in.at(point), out.at(point).N(), f.at(point), false)
		}
	}
	if w.forX {
		m.in.toPixels(w, w.xGrad, in, in.first)
	}
}
