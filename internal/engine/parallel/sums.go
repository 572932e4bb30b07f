package parallel

import "github.com/mercer/mercer/internal/engine/simd"

// Sums is one result, summed in shards that no two threads share.
type Sums[T simd.Float] struct {
	buffer     []T
	shards     int
	rows, cols int
}

// Reset gives it this many shards of rows × cols, whose contents are unspecified.
func (s *Sums[T]) Reset(shards, rows, cols int) {
	s.shards, s.rows, s.cols = shards, rows, cols
	simd.Resize(&s.buffer, shards*rows*cols)
}

// Clear zeroes every shard.
func (s *Sums[T]) Clear() { clear(s.buffer) }

// Shards returns their number.
func (s *Sums[T]) Shards() int { return s.shards }

// Shard returns the part that one task adds to.
func (s *Sums[T]) Shard(i int) simd.Matrix[T] {
	return simd.Dense(s.buffer[i*s.rows*s.cols:], s.rows, s.cols)
}

// Total adds some rows of every shard into the first, in order, and returns them.
func (s *Sums[T]) Total(from, to int) simd.Matrix[T] {
	r, total := simd.For[T](), s.Shard(0).Band(from, to-from)
	for i := 1; i < s.shards; i++ {
		r.Combine(total.Data, 1, total.Data, 1, s.Shard(i).Band(from, to-from).Data)
	}
	return total
}

// Add is [Sums.Total] for all the rows, on all cores.
func (s *Sums[T]) Add() {
	flat := Sums[T]{s.buffer, s.shards, s.rows * s.cols, 1}
	Spans(flat.rows, 32*s.shards, func(from, to int) { flat.Total(from, to) })
}

// Sum is [Each] for items that each add to some totals, which it returns.
func Sum(n, cost, totals int, add func(item int, sums []float64)) []float64 {
	const line = 8 // keeps two threads' sums out of one cache line
	var sums Sums[float64]
	step := spanLength(n, cost)
	sums.Reset(max(1, simd.CeilDiv(n, step)), totals+line, 1)
	Spans(n, cost, func(from, to int) {
		own := sums.Shard(from / step).Data[:totals]
		for item := from; item < to; item++ {
			add(item, own)
		}
	})
	return sums.Total(0, totals).Data
}
