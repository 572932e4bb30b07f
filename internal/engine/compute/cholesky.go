package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
)

// smallBlock is the largest matrix that gonum factors. Its product is slow, so ours does the rest.
const smallBlock = 32

// inverseCholesky replaces a symmetric matrix, of which it reads the lower triangle, with L⁻¹, where L·Lᵀ is that matrix.
// It reports whether the matrix was positive definite.
func inverseCholesky[T Float](g *Gemm[T], a simd.Matrix[T]) bool {
	n := a.Rows
	if n <= smallBlock {
		return invertSmallBlock(a, matrix(&g.small, n, n))
	}
	h := roundUp(n/2, 16)
	top, corner, bottom := a.Sub(0, 0, h, h), a.Sub(h, 0, n-h, h), a.Sub(h, h, n-h, n-h)
	if !inverseCholesky(g, top) {
		return false
	}
	// The upper right block is free, and holds the transpose of L's lower left block.
	link := a.Sub(0, h, h, n-h)
	g.multiplyTriangles(link, 1, top.N(), corner.T(), 0, triangles{a: lower})
	transpose(corner, link)
	g.multiplyTriangles(bottom, -1, corner.N(), link.N(), 1, triangles{c: lower})
	if !inverseCholesky(g, bottom) {
		return false
	}
	// The inverse's lower left block is −bottom·corner·top. The half-way product takes the link's place, transposed.
	g.multiplyTriangles(link, 1, top.T(), corner.T(), 0, triangles{a: upper})
	g.multiplyTriangles(corner, -1, bottom.N(), link.T(), 0, triangles{a: lower})
	Spans(h, 16*link.Cols, func(from, to int) { link.Band(from, to-from).Clear() })
	return true
}

func invertSmallBlock[T Float](a simd.Matrix[T], wide simd.Matrix[float64]) bool {
	var lapack gonum.Implementation
	n := a.Rows
	Convert(wide, a)
	if !lapack.Dpotrf(blas.Lower, n, wide.Data, n) || !lapack.Dtrtri(blas.Lower, blas.NonUnit, n, wide.Data, n) {
		return false
	}
	for i := range n {
		clear(wide.Row(i)[i+1:])
	}
	Convert(a, wide)
	return true
}

// transpose sets dst = srcᵀ, in squares that fit the cache.
func transpose[T Float](dst, src simd.Matrix[T]) {
	const side = 64
	Spans(ceilDiv(dst.Rows, side), 16*side*dst.Cols, func(from, to int) {
		for i := from * side; i < min(dst.Rows, to*side); i += side {
			for j := 0; j < dst.Cols; j += side {
				square := dst.Sub(i, j, min(side, dst.Rows-i), min(side, dst.Cols-j))
				simd.For[T]().Transpose(square, src.Sub(j, i, square.Cols, square.Rows))
			}
		}
	})
}

// A Cholesky solves systems in a symmetric positive definite matrix A = L·Lᵀ.
// It keeps its buffers, so one Cholesky serves one goroutine.
type Cholesky[T Float] struct {
	inverse               simd.Matrix[T] // L⁻¹
	buffer, half, flipped []T
	gemm                  Gemm[T]
}

// Room returns a place for an n × n matrix, which the caller fills and [Cholesky.Factor] then overwrites.
func (c *Cholesky[T]) Room(n int) simd.Matrix[T] {
	// An odd number of cache lines to a row keeps the rows of a block out of each other's way.
	line := 64 / simd.Size[T]()
	c.inverse = left(matrix(&c.buffer, n, (ceilDiv(n, line)|1)*line), n)
	return c.inverse
}

// Head returns the head that writes a Gram matrix to [Cholesky.Room].
func (c *Cholesky[T]) Head() Head[T] {
	return &Planes[T]{Data: c.buffer, Channels: c.inverse.Stride, Positions: 1}
}

// Factor factors the matrix in [Cholesky.Room] plus ridge·I, and reports whether that is positive definite.
func (c *Cholesky[T]) Factor(ridge T) bool {
	for i := range c.inverse.Rows {
		c.inverse.Row(i)[i] += ridge
	}
	return inverseCholesky(&c.gemm, c.inverse) && finite(c.LogDeterminant())
}

// LogDeterminant returns log det A.
func (c *Cholesky[T]) LogDeterminant() (sum float64) {
	for i := range c.inverse.Rows {
		sum -= 2 * math.Log(float64(c.inverse.Row(i)[i]))
	}
	return sum
}

// Solve sets x = A⁻¹·y. They may be the same matrix.
func (c *Cholesky[T]) Solve(x, y simd.Matrix[T]) {
	// With the few columns as rows, the second product reads L⁻¹ in its own order too.
	half, flipped := matrix(&c.half, y.Rows, y.Cols), matrix(&c.flipped, y.Cols, y.Rows)
	c.gemm.multiplyTriangles(half, 1, c.inverse.N(), y.N(), 0, triangles{a: lower})
	c.gemm.multiplyTriangles(flipped, 1, half.T(), c.inverse.N(), 0, triangles{b: lower})
	simd.For[T]().Transpose(x, flipped)
}

// InverseDiagonal sets dst to the diagonal of A⁻¹: the squared norms of L⁻¹'s columns.
func (c *Cholesky[T]) InverseDiagonal(dst []T) {
	n := c.inverse.Rows
	Spans(ceilDiv(n, 256), 256*n*elementCost/2, func(from, to int) {
		first, sums := 256*from, dst[256*from:min(n, 256*to)]
		clear(sums)
		for i := first; i < n; i++ {
			row := c.inverse.Row(i)[first:]
			addProducts(sums, row, row)
		}
	})
}
