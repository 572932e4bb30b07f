package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// sliding has a term for each column of the window. With images last, the lines under the window are one matrix
// with a row for each line and channel, and moving the window across only moves that matrix's first column.
// So no patch is ever copied, and no padding is multiplied.
type sliding[T simd.Float] struct {
	imagesLast[T]
	compute.Window
	channels int
}

// suitsSliding reports whether a window's lines are neighbours, and it moves across a pixel at a time.
func suitsSliding(w compute.Window) bool { return w.Dilation[0] == 1 && w.Stride[1] == 1 }

// shape pads the filters to whole vectors, for their gradient.
func (m sliding[T]) shape(f *bank[T], channels, outputs int) {
	f.reset(m.Size[1], m.Size[0]*channels, simd.RoundUp(outputs, simd.For[T]().Lanes()))
}

func (m sliding[T]) mix(f *bank[T], channel int, taps simd.Matrix[T]) {
	for line := range m.Size[0] {
		simd.For[T]().Copy(f.row(line*m.channels+channel), taps.Band(line*m.Size[1], m.Size[1]))
	}
}

func (m sliding[T]) unmix(taps simd.Matrix[T], f *bank[T], channel int) {
	for line := range m.Size[0] {
		simd.For[T]().Copy(taps.Band(line*m.Size[1], m.Size[1]), f.row(line*m.channels+channel).Left(taps.Cols))
	}
}

// An overlap is where one column of the window lies inside the images, for one line of the output.
// Its rows and columns are those of [sheet.strips].
type overlap struct {
	term, tap     int // tap is the first row of the term's matrix
	row, rows     int // of the input
	in, out, cols int // the first column of the input and of the output, and how many
}

// eachOverlap visits the overlaps of one line of the output.
func (m sliding[T]) eachOverlap(in, out compute.Images, line int, visit func(overlap)) {
	top := line*m.Stride[0] - m.Pad[0]
	from, to := max(0, top), min(in.Height, top+m.Size[0])
	for term := range m.Size[1] {
		right := term*m.Dilation[1] - m.Pad[1]
		first, end := max(0, -right), min(out.Width, in.Width-right)
		if from < to && first < end {
			visit(overlap{
				term: term, tap: (from - top) * in.Channels,
				row: from * in.Channels, rows: (to - from) * in.Channels,
				in: (first + right) * in.Count, out: first * in.Count, cols: (end - first) * in.Count,
			})
		}
	}
}

func (m sliding[T]) forward(w *worker[T], f *bank[T], products sheet[T], line int) {
	x, outputs := w.x.strips(), products.Channels
	for i := range products.Height {
		out := products.strips().Band(i*outputs, outputs)
		clear(out.Data)
		m.eachOverlap(w.x.Images, products.Images, line+i, func(o overlap) {
			w.simd.Product(out.Sub(0, o.out, outputs, o.cols), f.at(o.term).Sub(o.tap, 0, o.rows, outputs).T(), x.Sub(o.row, o.in, o.rows, o.cols), true)
		})
	}
}

func (m sliding[T]) backward(w *worker[T], f *bank[T], upstream sheet[T], line int) {
	outputs := upstream.Channels
	for i := range upstream.Height {
		up := upstream.strips().Band(i*outputs, outputs)
		flipped := simd.Reuse(&w.flipped, up.Cols, w.bankGrad.cols)
		if w.forFilters {
			padded := simd.Reuse(&w.padded, flipped.Cols, up.Cols) // what the further rows give is never read
			copy(padded.Data, up.Data)
			w.simd.Transpose(flipped, padded)
		}
		m.eachOverlap(w.x.Images, upstream.Images, line+i, func(o overlap) {
			if w.forFilters {
				x := w.x.strips().Sub(o.row, o.in, o.rows, o.cols)
				w.simd.Product(w.bankGrad.at(o.term).Band(o.tap, o.rows), x.N(), flipped.Band(o.out, o.cols), true)
			}
			if w.forX {
				xGrad := w.xGrad.strips().Sub(o.row, o.in, o.rows, o.cols)
				w.simd.Product(xGrad, f.at(o.term).Sub(0, o.tap, outputs, o.rows).T(), up.Sub(0, o.out, outputs, o.cols), true)
			}
		})
	}
}
