package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A layout is the order of the axes within each line of a sheet. It does the work that depends on that order.
type layout[T simd.Float] interface {
	// load fills some lines of a sheet from NCHW images, and store is its inverse.
	load(w *worker[T], s sheet[T], images []T, some span)
	store(w *worker[T], s sheet[T], images []T, some span)
	// strips returns how many times a line runs across the images.
	strips(shape compute.Images) int
	addBias(w *worker[T], band sheet[T], bias []T)
	// weigh multiplies a gradient by factor·slopes, unless slopes is nil, and adds each channel's sum to w.biasGrad.
	weigh(w *worker[T], grad sheet[T], slopes []T, factor T)
}

// channelsLast orders a line by pixels, images and channels. That is the transpose of NCHW. Vectors run along the channels.
type channelsLast[T simd.Float] struct{}

// eachBlock pairs a few planes of NCHW images with their columns in the sheet. The processor can read ahead in that many.
func (channelsLast[T]) eachBlock(s sheet[T], images []T, some span, visit func(planes, columns simd.Matrix[T])) {
	const leastElements = 1024 // pay for a call
	pixels, depth := some.count()*s.Width, s.Planes()
	block := simd.RoundUp(simd.CeilDiv(leastElements, pixels), 16)
	planes := simd.Dense(images, depth, s.Height*s.Width).Sub(0, some.first*s.Width, depth, pixels)
	columns := simd.Dense(s.data[some.first*s.Width*depth:], pixels, depth)
	for first := 0; first < depth; first += block {
		count := min(block, depth-first)
		visit(planes.Band(first, count), columns.Sub(0, first, pixels, count))
	}
}

func (l channelsLast[T]) load(w *worker[T], s sheet[T], images []T, some span) {
	l.eachBlock(s, images, some, func(planes, columns simd.Matrix[T]) { w.simd.Transpose(columns, planes) })
}

func (l channelsLast[T]) store(w *worker[T], s sheet[T], images []T, some span) {
	l.eachBlock(s, images, some, w.simd.Transpose)
}

func (channelsLast[T]) strips(compute.Images) int { return 1 }

func (channelsLast[T]) addBias(w *worker[T], band sheet[T], bias []T) {
	rows := band.rows()
	w.simd.Add(rows, simd.Matrix[T]{Data: bias, Rows: rows.Rows, Cols: rows.Cols})
}

func (channelsLast[T]) weigh(w *worker[T], grad sheet[T], slopes []T, factor T) {
	rows := grad.rows()
	if slopes != nil {
		w.simd.Weigh(rows, slopes, simd.Resize(&w.sums, rows.Rows), w.biasGrad, factor)
		return
	}
	w.simd.Product(simd.Dense(w.biasGrad, 1, rows.Cols), w.rowOfOnes(rows.Rows), rows, true)
}

// imagesLast orders a line by channels, pixels and images. Vectors run along the images, so they are full however few the channels.
type imagesLast[T simd.Float] struct{}

// eachChannel pairs one channel of NCHW images, an image to a row, with its part of the sheet, a line to a row.
func (imagesLast[T]) eachChannel(s sheet[T], images []T, some span, visit func(planes, lines simd.Matrix[T])) {
	pixels, strip := s.Height*s.Width, s.Width*s.Count
	all := simd.Dense(images, s.Count, s.Channels*pixels)
	for channel := range s.Channels {
		visit(all.Sub(0, channel*pixels+some.first*s.Width, s.Count, some.count()*s.Width), s.lines().Sub(some.first, channel*strip, some.count(), strip))
	}
}

func (l imagesLast[T]) load(w *worker[T], s sheet[T], images []T, some span) {
	plane := simd.Reuse(&w.flipped, some.count()*s.Width, s.Count)
	l.eachChannel(s, images, some, func(planes, lines simd.Matrix[T]) {
		w.simd.Transpose(plane, planes)
		w.simd.Copy(lines, simd.Dense(plane.Data, lines.Rows, lines.Cols))
	})
}

func (l imagesLast[T]) store(w *worker[T], s sheet[T], images []T, some span) {
	plane := simd.Reuse(&w.flipped, some.count()*s.Width, s.Count)
	l.eachChannel(s, images, some, func(planes, lines simd.Matrix[T]) {
		w.simd.Copy(simd.Dense(plane.Data, lines.Rows, lines.Cols), lines)
		w.simd.Transpose(planes, plane)
	})
}

func (imagesLast[T]) strips(shape compute.Images) int { return shape.Channels }

func (imagesLast[T]) addBias(w *worker[T], band sheet[T], bias []T) {
	strips := band.strips()
	for i := range strips.Rows {
		w.simd.Affine(strips.Row(i), strips.Row(i), 0, 1, bias[i%band.Channels])
	}
}

func (imagesLast[T]) weigh(w *worker[T], grad sheet[T], slopes []T, factor T) {
	strips := grad.strips()
	if slopes != nil {
		w.simd.Multiply(grad.data, grad.data, slopes)
		w.simd.Affine(grad.data, grad.data, 0, factor, 0)
	}
	ones := w.rowOfOnes(strips.Cols).Data
	for i := range strips.Rows {
		w.biasGrad[i%grad.Channels] += w.simd.Dot(strips.Row(i), ones)
	}
}
