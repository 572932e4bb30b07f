package device

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// processor is the Gram of the tiled driver. It stores the values of rows that recur, since reading those back
// is faster than computing them: the first blocks in its cache, and the latest of the others in a spare.
type processor[T simd.Float] struct {
	driver *compute.Pairs[T]
	gemm   compute.Gemm[T]

	cache  simd.Matrix[T]
	filled int // of the cache's rows
	spare  []T
	spared [2]int // the first row of the block in spare, and its height
}

// CacheSize returns the elements of a [Cache] of this shape.
// A row is padded to an odd number of cache lines, which keeps the rows out of each other's way.
func CacheSize(rows, cols int) int { return rows * (simd.RoundUp(cols, 16) | 16) }

// Cache views some memory as a matrix of as many rows as fit.
func Cache[T simd.Float](memory []T, cols int) simd.Matrix[T] {
	stride := CacheSize(1, cols)
	return simd.Matrix[T]{Data: memory, Rows: len(memory) / stride, Cols: cols, Stride: stride}
}

// NewProcessor returns the Gram of a driver that has so many centres. The cache changes no result, and may be nil.
func NewProcessor[T simd.Float](driver *compute.Pairs[T], centers int, cache []T) Gram[T] {
	return &processor[T]{driver: driver, cache: Cache(cache, centers)}
}

func (*processor[T]) Height() int { return 1024 }
func (*processor[T]) Close()      {}

func (p *processor[T]) forward(x Rows[T], head compute.Head[T]) error {
	points, err := x.Matrix()
	if err == nil {
		p.driver.Source = &compute.Rows[T]{Matrix: points}
		p.driver.Forward(head, false)
	}
	return err
}

func (p *processor[T]) Block(dst simd.Matrix[T], x Rows[T]) error {
	return p.forward(x, compute.Into(dst))
}

// stored returns K(x, C), which lasts until the next call.
func (p *processor[T]) stored(x Rows[T]) (values simd.Matrix[T], err error) {
	if end := x.First + x.Len; x.Recur && x.First <= p.filled && end <= p.cache.Rows {
		if end > p.filled {
			err = p.Block(x.Of(p.cache), x)
		}
		if err == nil {
			p.filled = max(p.filled, end)
		}
		return x.Of(p.cache), err
	}
	values = simd.Reuse(&p.spare, x.Len, p.cache.Stride).Left(p.cache.Cols)
	if block := [2]int{x.First, x.Len}; !x.Recur || p.spared != block {
		p.spared = [2]int{}
		if err = p.Block(values, x); err == nil && x.Recur {
			p.spared = block
		}
	}
	return values, err
}

func (p *processor[T]) Times(dst simd.Matrix[T], x Rows[T], a simd.Matrix[T]) error {
	switch {
	case x.Recur:
		values, err := p.stored(x)
		p.gemm.Multiply(dst, 1, values.N(), a.N(), 0)
		return err
	case x.Len == 1 && p.driver.SuitsLone():
		row, err := x.Matrix()
		if err == nil {
			p.driver.ExpandLone(dst.Row(0), row.Row(0), a)
		}
		return err
	}
	return p.forward(x, compute.Expand(dst, a))
}

func (p *processor[T]) TransposeTimes(dst simd.Matrix[T], x Rows[T], b simd.Matrix[T]) error {
	values, err := p.stored(x)
	p.gemm.Multiply(dst, 1, values.T(), b.N(), 0)
	return err
}
