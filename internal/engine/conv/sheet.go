package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A sheet holds a few images interleaved, a line after another, which puts long runs of like work side by side.
// A [layout] says how each line is ordered.
type sheet[T simd.Float] struct {
	data []T
	compute.Images
}

// newSheet views a resized buffer.
func newSheet[T simd.Float](buffer *[]T, shape compute.Images) sheet[T] {
	return sheet[T]{simd.Resize(buffer, shape.Elements()), shape}
}

// A span is the lines from first to end.
type span struct{ first, end int }

func (s span) count() int { return s.end - s.first }

func (s sheet[T]) whole() span { return span{0, s.Height} }

// lines has a line to a row.
func (s sheet[T]) lines() simd.Matrix[T] { return simd.Dense(s.data, s.Height, s.Width*s.Planes()) }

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
func eachRun(w compute.Window, in, band compute.Images, line int, visit func(run)) {
	for tap := range w.Taps() {
		down, right := tap/w.Size[1]*w.Dilation[0]-w.Pad[0], tap%w.Size[1]*w.Dilation[1]-w.Pad[1]
		first := simd.CeilDiv(max(0, -right), w.Stride[1])
		end := min(band.Width, simd.CeilDiv(max(0, in.Width-right), w.Stride[1]))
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
