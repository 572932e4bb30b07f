package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A bank holds a convolution's filters as a matrix from channels to channels for each term of a [method].
type bank[T simd.Float] struct {
	data              []T
	terms, rows, cols int
}

func (b *bank[T]) reset(terms, rows, cols int) {
	b.terms, b.rows, b.cols = terms, rows, cols
	simd.Resize(&b.data, terms*b.stride())
}

// stride is skewed, or the terms of one row would all fall in the same cache sets.
func (b *bank[T]) stride() int { return b.rows*b.cols + 16 }

func (b *bank[T]) at(term int) simd.Matrix[T] {
	return simd.Matrix[T]{Data: b.data[term*b.stride():], Rows: b.rows, Cols: b.cols, Stride: b.cols}
}

// row returns the same row of every term's matrix.
func (b *bank[T]) row(i int) simd.Matrix[T] {
	return simd.Dense(b.data, b.terms, b.stride()).Sub(0, i*b.cols, b.terms, b.cols)
}

// A method computes the inner products of patches and filters, as a sum of matrix products.
type method[T simd.Float] interface {
	layout[T]
	// shape resets a bank for these many channels in a sheet, and filters.
	shape(f *bank[T], channels, outputs int)
	// mix makes the terms' weights for one channel of its taps', which lie one to a row. unmix is its transpose.
	mix(f *bank[T], channel int, taps simd.Matrix[T])
	unmix(taps simd.Matrix[T], f *bank[T], channel int)
	// forward fills a band of products, which starts at a line, from w.x.
	forward(w *worker[T], f *bank[T], products sheet[T], line int)
	// backward adds a band's share to w.xGrad and w.bankGrad, if they are wanted. Its bank is transposed.
	backward(w *worker[T], f *bank[T], upstream sheet[T], line int)
}

// direct has a term for each tap.
type direct[T simd.Float] struct {
	channelsLast[T]
	compute.Window
}

func (d direct[T]) shape(f *bank[T], channels, outputs int) { f.reset(d.Taps(), channels, outputs) }

func (direct[T]) mix(f *bank[T], channel int, taps simd.Matrix[T]) {
	simd.For[T]().Copy(f.row(channel), taps)
}

func (direct[T]) unmix(taps simd.Matrix[T], f *bank[T], channel int) {
	simd.For[T]().Copy(taps, f.row(channel))
}

func (d direct[T]) forward(w *worker[T], f *bank[T], products sheet[T], line int) {
	clear(products.data)
	eachRun(d.Window, w.x.Images, products.Images, line, func(r run) {
		w.simd.Product(products.rows().Band(r.out, r.rows), w.x.rows().Band(r.in, r.rows).N(), f.at(r.tap), true)
	})
}

func (d direct[T]) backward(w *worker[T], f *bank[T], upstream sheet[T], line int) {
	eachRun(d.Window, w.x.Images, upstream.Images, line, func(r run) {
		up := upstream.rows().Band(r.out, r.rows)
		if w.forFilters {
			w.simd.Product(w.bankGrad.at(r.tap), w.x.rows().Band(r.in, r.rows).T(), up, true)
		}
		if w.forX {
			w.simd.Product(w.xGrad.rows().Band(r.in, r.rows), up.N(), f.at(r.tap), true)
		}
	})
}
