package linalg

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
)

// smallBlock is the largest matrix that gonum factors. Its product is slow, so ours does the rest.
const smallBlock = 32

// invert replaces a symmetric matrix, of which it reads the lower triangle, with L⁻¹, where L·Lᵀ is that matrix.
// It reports whether the matrix was positive definite.
func (c *Cholesky[T]) invert(a simd.Matrix[T]) bool {
	n, g := a.Rows, &c.gemm
	if n <= smallBlock {
		return invertSmallBlock(a, simd.Reuse(&c.small, n, n))
	}
	h := simd.RoundUp(n/2, 16)
	top, corner, bottom := a.Sub(0, 0, h, h), a.Sub(h, 0, n-h, h), a.Sub(h, h, n-h, n-h)
	if !c.invert(top) {
		return false
	}
	// The upper right block is free, and holds the transpose of L's lower left block.
	link := a.Sub(0, h, h, n-h)
	g.MultiplyTriangles(link, 1, top.N(), corner.T(), 0, compute.Triangles{A: compute.Lower})
	transpose(corner, link)
	g.MultiplyTriangles(bottom, -1, corner.N(), link.N(), 1, compute.Triangles{C: compute.Lower})
	if !c.invert(bottom) {
		return false
	}
	// The inverse's lower left block is −bottom·corner·top. The half-way product takes the link's place, transposed.
	g.MultiplyTriangles(link, 1, top.T(), corner.T(), 0, compute.Triangles{A: compute.Upper})
	g.MultiplyTriangles(corner, -1, bottom.N(), link.T(), 0, compute.Triangles{A: compute.Lower})
	parallel.Spans(h, 16*link.Cols, func(from, to int) { link.Band(from, to-from).Clear() })
	return true
}

func invertSmallBlock[T simd.Float](a simd.Matrix[T], wide simd.Matrix[float64]) bool {
	var lapack gonum.Implementation
	n := a.Rows
	simd.Convert(wide, a)
	if !lapack.Dpotrf(blas.Lower, n, wide.Data, n) || !lapack.Dtrtri(blas.Lower, blas.NonUnit, n, wide.Data, n) {
		return false
	}
	for i := range n {
		clear(wide.Row(i)[i+1:])
	}
	simd.Convert(a, wide)
	return true
}

// transpose sets dst = srcᵀ, in squares that fit the cache.
func transpose[T simd.Float](dst, src simd.Matrix[T]) {
	const side = 64
	parallel.Spans(simd.CeilDiv(dst.Rows, side), 16*side*dst.Cols, func(from, to int) {
		for i := from * side; i < min(dst.Rows, to*side); i += side {
			for j := 0; j < dst.Cols; j += side {
				square := dst.Sub(i, j, min(side, dst.Rows-i), min(side, dst.Cols-j))
				simd.For[T]().Transpose(square, src.Sub(j, i, square.Cols, square.Rows))
			}
		}
	})
}
