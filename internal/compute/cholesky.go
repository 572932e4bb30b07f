package compute

import (
	"github.com/mercer/mercer/internal/simd"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
)

// inverseCholesky replaces a symmetric matrix with L⁻¹, where L·Lᵀ is that matrix.
// It reports whether the matrix was positive definite. gonum's product is slow, so it gets only the smallest blocks.
func inverseCholesky(g *Gemm[float64], a simd.Matrix[float64]) bool {
	n := a.Rows
	if n <= 32 {
		var lapack gonum.Implementation
		if !lapack.Dpotrf(blas.Lower, n, a.Data, a.Stride) || !lapack.Dtrtri(blas.Lower, blas.NonUnit, n, a.Data, a.Stride) {
			return false
		}
		for i := range n {
			clear(a.Row(i)[i+1:])
		}
		return true
	}
	h := roundUp(n/2, 8)
	top, corner, bottom := a.Sub(0, 0, h, h), a.Sub(h, 0, n-h, h), a.Sub(h, h, n-h, n-h)
	if !inverseCholesky(g, top) {
		return false
	}
	// The upper right block is free, and holds the transpose of L's lower left block.
	link := a.Sub(0, h, h, n-h)
	g.Multiply(link, 1, top.N(), corner.T(), 0)
	g.Multiply(bottom, -1, link.T(), link.N(), 1)
	if !inverseCholesky(g, bottom) {
		return false
	}
	through := simd.Dense(make([]float64, (n-h)*h), n-h, h)
	g.Multiply(through, 1, link.T(), top.N(), 0)
	g.Multiply(corner, -1, bottom.N(), through.N(), 0)
	link.Clear()
	return true
}
