package elementwise

import (
	"sort"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Ramps rise from 0 at Low to 1 at High, each along the column that Source numbers.
// One whose ends coincide is 1 at that value alone.
type Ramps[T simd.Float] struct{ Source, Low, High []T }

// Forward writes the ramps of each row of x to that row of dst.
func (r Ramps[T]) Forward(dst, x simd.Matrix[T]) {
	low, high := r.Low[:len(r.Source)], r.High[:len(r.Source)]
	parallel.Spans(x.Rows, parallel.ElementCost*dst.Cols, func(from, to int) {
		for i := from; i < to; i++ {
			in, out := x.Row(i), dst.Row(i)[:len(r.Source)]
			for j, source := range r.Source {
				switch value := in[int(source)]; {
				case low[j] != high[j]:
					out[j] = min(max((value-low[j])/(high[j]-low[j]), 0), 1)
				case value == low[j]:
					out[j] = 1
				default:
					out[j] = 0
				}
			}
		}
	})
}

// Backward writes the gradient of x to grad.
func (r Ramps[T]) Backward(grad, x, upstream simd.Matrix[T]) {
	grad.Clear()
	for i := range x.Rows {
		for j, source := range r.Source {
			if value := x.Row(i)[int(source)]; r.Low[j] < value && value < r.High[j] {
				grad.Row(i)[int(source)] += upstream.Row(i)[j] / (r.High[j] - r.Low[j])
			}
		}
	}
}

// Lookup gives each row the sum of the values of the cells that it lies in. A cell takes in its Low, and not its High.
func Lookup[T simd.Float](dst, x simd.Matrix[T], cells Ramps[T], values simd.Matrix[T]) {
	var ends []int // of the runs of cells that follow each other along one column
	for j, source := range cells.Source {
		if j+1 == len(cells.Source) || cells.Source[j+1] != source || max(cells.Low[j], cells.High[j]) > cells.Low[j+1] {
			ends = append(ends, j+1)
		}
	}
	dst.Clear()
	parallel.Spans(x.Rows, parallel.ElementCost*len(ends), func(from, to int) {
		for i := from; i < to; i++ {
			in, first := x.Row(i), 0
			for _, end := range ends {
				value := in[int(cells.Source[first])]
				j := first + sort.Search(end-first, func(k int) bool { return cells.Low[first+k] > value }) - 1
				if j >= first && value < cells.High[j] {
					simd.Accumulate(dst.Row(i), values.Row(j))
				}
				first = end
			}
		}
	})
}
