package compute

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/simd"
)

// A Window slides over an image. Each pair is vertical, then horizontal.
type Window struct{ Size, Pad, Stride, Dilation [2]int }

// Taps returns how many pixels the window covers.
func (w Window) Taps() int { return w.Size[0] * w.Size[1] }

// Reach returns how many pixels the window spans along an axis.
func (w Window) Reach(axis int) int { return (w.Size[axis]-1)*w.Dilation[axis] + 1 }

// Positions returns how many places the window takes along an axis of this many pixels.
func (w Window) Positions(axis, pixels int) int {
	return (pixels+2*w.Pad[axis]-w.Reach(axis))/w.Stride[axis] + 1
}

// Images is the shape of an NCHW tensor.
type Images struct{ Count, Channels, Height, Width int }

// Elements returns the size of the tensor.
func (s Images) Elements() int { return s.Planes() * s.Height * s.Width }

// Planes returns the channels of all the images together, which is the number of elements at one pixel.
func (s Images) Planes() int { return s.Count * s.Channels }

// Patches is a source whose rows are the zero-padded patches of images, each flattened as C, H, W.
// A block is an image, and a tile is some whole lines of its positions.
type Patches[T simd.Float] struct {
	Data []T
	Images
	Window
}

func (s *Patches[T]) lines() int  { return s.Positions(0, s.Height) }
func (s *Patches[T]) across() int { return s.Positions(1, s.Width) }

func (s *Patches[T]) cut(want int) (rows, block, tile int) {
	lines, across := s.lines(), s.across()
	// A tile is padded to whole vectors, and has a fixed cost of about half a vector.
	lanes := max(8, simd.For[T]().Lanes())
	cost := func(step int) int {
		return lines/step*simd.RoundUp(step*across, lanes) + simd.RoundUp(lines%step*across, lanes) + lanes/2*simd.CeilDiv(lines, step)
	}
	best := 1
	for step := 2; step <= lines && step*across <= want; step++ {
		if cost(step) < cost(best) {
			best = step
		}
	}
	return s.Count * lines * across, lines * across, best * across
}

// fold leaves shallow patches whole, since each fold is a product of its own, over whole vectors.
func (s *Patches[T]) fold() folding {
	if depth := s.Channels * s.Size[1]; s.Stride[0] > 1 || depth < 48 || depth%16 != 0 {
		return folding{}
	}
	return folding{shifts: s.Size[0] - 1, line: s.Size[1], step: s.Dilation[0] * s.across()}
}

// padded views a buffer as the padded channels of one image, one above the other.
func (s *Patches[T]) padded(buffer *[]T) simd.Matrix[T] {
	return simd.Reuse(buffer, s.Channels*(s.Height+2*s.Pad[0]), s.Width+2*s.Pad[1])
}

// image returns the tile's image in data, a channel to a row, and where its pixels lie in padded.
func (s *Patches[T]) image(w *worker[T], t tile, data []T, padded simd.Matrix[T]) (simd.Matrix[T], simd.Taps) {
	if w.corners == nil {
		for c := range s.Channels {
			w.corners = append(w.corners, (c*(s.Height+2*s.Pad[0])+s.Pad[0])*padded.Stride+s.Pad[1])
		}
	}
	image, pixels := t.first/(s.lines()*s.across()), s.Height*s.Width
	return simd.Dense(data[image*s.Channels*pixels:], s.Channels, pixels),
		simd.Taps{Offsets: w.corners, Lines: s.Height, Across: s.Width, LineStep: padded.Stride, PixelStep: 1}
}

// places says where a tile's patches lie in padded, and returns padded from the tile's first line on.
func (s *Patches[T]) places(w *worker[T], t tile, f folding, padded simd.Matrix[T]) ([]T, simd.Taps) {
	if w.offsets == nil {
		for c := range s.Channels {
			for y := range s.Size[0] - f.shifts {
				for x := range s.Size[1] {
					w.offsets = append(w.offsets, (c*(s.Height+2*s.Pad[0])+y*s.Dilation[0])*padded.Stride+x*s.Dilation[1])
				}
			}
		}
	}
	across, lineStep := s.across(), padded.Stride*s.Stride[0]
	return padded.Data[t.first/across%s.lines()*lineStep:],
		simd.Taps{Offsets: w.offsets, Lines: (t.count + f.overhang()) / across, Across: across, LineStep: lineStep, PixelStep: s.Stride[1]}
}

func (s *Patches[T]) opens(t tile) bool  { return t.first%(s.lines()*s.across()) == 0 }
func (s *Patches[T]) closes(t tile) bool { return (t.first+t.count)%(s.lines()*s.across()) == 0 }

func (s *Patches[T]) load(w *worker[T], t tile, f folding, origin []T) bool {
	padded := s.padded(&w.image)
	if s.opens(t) {
		clear(padded.Data)
		image, places := s.image(w, t, s.Data, padded)
		w.simd.Scatter(image, padded.Data, places)
	}
	pixels, taps := s.places(w, t, f, padded)
	w.simd.Gather(w.columns, pixels, taps)
	if origin == nil {
		return false
	}
	columns, rows := w.columns.Sub(0, 0, len(origin), t.count), w.rows.Left(len(origin))
	w.simd.Transpose(rows, columns)
	centre(w.simd, rows, rows, origin, w.norms)
	w.simd.Transpose(columns, rows)
	return true
}

func (s *Patches[T]) unload(w *worker[T], t tile, f folding, columns simd.Matrix[T], grad []T) {
	padded := s.padded(&w.imageGrad)
	if s.opens(t) {
		clear(padded.Data)
	}
	pixels, taps := s.places(w, t, f, padded)
	w.simd.Scatter(columns, pixels, taps)
	if s.closes(t) {
		image, places := s.image(w, t, grad, padded)
		w.simd.Gather(image, padded.Data, places)
	}
}

// Sample returns count patches from random places, one after another.
func (s *Patches[T]) Sample(count int, rng *rand.Rand) []T {
	patches := make([]T, 0, count*s.Channels*s.Size[0]*s.Size[1])
	for range count {
		image := rng.IntN(s.Count)
		top, left := rng.IntN(s.lines())*s.Stride[0]-s.Pad[0], rng.IntN(s.across())*s.Stride[1]-s.Pad[1]
		for tap := range s.Channels * s.Size[0] * s.Size[1] {
			channel := image*s.Channels + tap/(s.Size[0]*s.Size[1])
			y, x := top+tap/s.Size[1]%s.Size[0]*s.Dilation[0], left+tap%s.Size[1]*s.Dilation[1]
			var pixel T
			if y >= 0 && y < s.Height && x >= 0 && x < s.Width {
				pixel = s.Data[(channel*s.Height+y)*s.Width+x]
			}
			patches = append(patches, pixel)
		}
	}
	return patches
}
