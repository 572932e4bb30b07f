package compute

import "github.com/mercer/mercer/internal/engine/simd"

// A sheet holds a few images interleaved, a line after another, which puts long runs of like work side by side.
// A [layout] says how each line is ordered.
type sheet[T Float] struct {
	data []T
	Images
}

// newSheet views a resized buffer.
func newSheet[T Float](buffer *[]T, shape Images) sheet[T] {
	return sheet[T]{resize(buffer, shape.size()), shape}
}

func (s Images) size() int { return s.Count * s.Channels * s.Height * s.Width }

// depth is the number of elements at one pixel.
func (s Images) depth() int { return s.Count * s.Channels }

// lines has a line to a row.
func (s sheet[T]) lines() simd.Matrix[T] { return simd.Dense(s.data, s.Height, s.Width*s.depth()) }

// rows views a sheet with channels last: a row for each pixel of each image, and a column for each channel.
func (s sheet[T]) rows() simd.Matrix[T] {
	return simd.Dense(s.data, s.Height*s.Width*s.Count, s.Channels)
}

// strips views a sheet with images last: a row for each channel of each line.
func (s sheet[T]) strips() simd.Matrix[T] {
	return simd.Dense(s.data, s.Height*s.Channels, s.Width*s.Count)
}

// A run is some rows of a convolution's input sheet that lie under one tap of the window, for as many rows of its output.
type run struct{ tap, in, out, rows int }

// eachRun visits all the runs for a band of the output, which starts at a line. Padding has none.
func (w Window) eachRun(in, band Images, line int, visit func(run)) {
	for tap := range w.taps() {
		down, right := tap/w.Size[1]*w.Dilation[0]-w.Pad[0], tap%w.Size[1]*w.Dilation[1]-w.Pad[1]
		first := ceilDiv(max(0, -right), w.Stride[1])
		end := min(band.Width, ceilDiv(max(0, in.Width-right), w.Stride[1]))
		together := 1
		if w.Stride[1] == 1 {
			together = end - first
		}
		for i := range band.Height {
			y := (line+i)*w.Stride[0] + down
			for x := first; x < end && y >= 0 && y < in.Height; x += together {
				pixel := y*in.Width + x*w.Stride[1] + right
				visit(run{tap, pixel * in.Count, (i*band.Width + x) * in.Count, together * in.Count})
			}
		}
	}
}
