package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
)

// Likelihood is log(tr YᵀA⁻¹Y) + (log det A)/n. Up to a constant, that is −2 log p(Y) for each element of Y,
// where Y's columns are normal with a covariance of A times the factor that suits them best.
type Likelihood[T Float] struct {
	cholesky Cholesky[T]
	alpha    simd.Matrix[T] // A⁻¹Y
	fit      float64
	buffer   []T
}

// Forward takes A = gram + diag(noise). If rounding leaves that indefinite, it tries again with a heavier diagonal.
// It reports whether it succeeded.
func (l *Likelihood[T]) Forward(gram simd.Matrix[T], noise []T, targets simd.Matrix[T]) (loss T, ok bool) {
	r, a := simd.For[T](), l.cholesky.Room(gram.Rows)
	for _, jitter := range []T{0, 1e-4, 1e-2, 0.5} {
		r.Copy(a, gram)
		for i, variance := range noise {
			a.Row(i)[i] += variance + jitter*a.Row(i)[i]
		}
		if ok = l.cholesky.Factor(0); ok {
			break
		}
	}
	if !ok {
		return 0, false
	}
	l.alpha = matrix(&l.buffer, targets.Rows, targets.Cols)
	l.cholesky.Solve(l.alpha, targets)
	const least = 1e-12 // keeps the loss finite where every target is 0
	l.fit = float64(r.Dot(l.alpha.Data, targets.Data)) + least
	return T(math.Log(l.fit) + l.cholesky.LogDeterminant()/float64(gram.Rows)), true
}

// Backward sets grad to upstream times the gradient in A, which is A⁻¹/n − ααᵀ/tr(Yᵀα).
func (l *Likelihood[T]) Backward(grad simd.Matrix[T], upstream T) {
	gemm, inverse := &l.cholesky.gemm, l.cholesky.inverse
	gemm.multiplyTriangles(grad, upstream/T(grad.Rows), inverse.T(), inverse.N(), 0, triangles{a: upper, b: lower})
	gemm.Multiply(grad, -upstream/T(l.fit), l.alpha.N(), l.alpha.T(), 1)
}

// AddLower adds alpha·a·b to the lower triangle of c, which is all that a [Cholesky] reads, in half the time of a
// product.
func (g *Gemm[T]) AddLower(c simd.Matrix[T], alpha T, a, b simd.Factor[T]) {
	g.multiplyTriangles(c, alpha, a, b, 1, triangles{c: lower})
}
