package compute

import (
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// NewPairs returns a driver of a fused kernel between some rows and centres.
func NewPairs[T simd.Float](k kernel.Kernel, rows, centers simd.Matrix[T]) *Pairs[T] {
	p := &Pairs[T]{Map: KernelMap[T](k), Source: &Rows[T]{rows}, Centers: &Centers[T]{}}
	p.Centers.Set(p.Map, centers.N(), nil)
	return p
}

// Into returns the head that stores each value in a matrix, with a column for each centre.
func Into[T simd.Float](m simd.Matrix[T]) *Planes[T] {
	return &Planes[T]{Data: m.Data, Channels: m.Stride, Positions: 1}
}

// IntoLower is [Into] for a symmetric matrix of which only the lower triangle is wanted.
func IntoLower[T simd.Float](m simd.Matrix[T]) Head[T] { return &lower[T]{*Into(m)} }

// Expand returns the head that writes K(rows, centres)·weights to out.
func Expand[T simd.Float](out, weights simd.Matrix[T]) *Expansion[T] {
	return &Expansion[T]{Out: *Into(out), Weights: weights}
}

// Gram returns the matrix of a fused kernel between the rows of x and those of y.
func Gram[T simd.Float](k kernel.Kernel, x, y simd.Matrix[T]) simd.Matrix[T] {
	gram := simd.Zeros[T](x.Rows, y.Rows)
	NewPairs(k, x, y).Forward(Into(gram), false)
	return gram
}

// Product returns a·b as a new matrix.
func Product[T simd.Float](a, b simd.Factor[T]) simd.Matrix[T] {
	rows, _ := a.Extent()
	_, cols := b.Extent()
	c := simd.Zeros[T](rows, cols)
	new(Gemm[T]).Multiply(c, 1, a, b, 0)
	return c
}
