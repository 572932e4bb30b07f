package linalg

import (
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Likelihood is log(tr YᵀA⁻¹Y) + (log det A)/n. Up to a constant, that is −2 log p(Y) for each element of Y,
// where Y's columns are normal with a covariance of A times the factor that suits them best.
type Likelihood[T simd.Float] struct {
	cholesky Cholesky[T]
	alpha    simd.Matrix[T] // A⁻¹Y
	fit      float64
	buffer   []T
}

// Forward takes A = gram + diag(noise).
func (l *Likelihood[T]) Forward(gram simd.Matrix[T], noise []T, targets simd.Matrix[T]) (loss T, err error) {
	r := simd.For[T]()
	err = l.cholesky.Factor(gram.Rows, func(a simd.Matrix[T]) error {
		r.Copy(a, gram)
		for i, variance := range noise {
			a.Row(i)[i] += variance
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	l.alpha = simd.Reuse(&l.buffer, targets.Rows, targets.Cols)
	l.cholesky.Solve(l.alpha, targets)
	const least = 1e-12 // keeps the loss finite where every target is 0
	l.fit = float64(r.Dot(l.alpha.Data, targets.Data)) + least
	return T(math.Log(l.fit) + l.cholesky.LogDeterminant()/float64(gram.Rows)), nil
}

// Backward sets grad to upstream times the gradient in A, which is A⁻¹/n − ααᵀ/tr(Yᵀα).
func (l *Likelihood[T]) Backward(grad simd.Matrix[T], upstream T) {
	gemm, inverse := &l.cholesky.gemm, l.cholesky.inverse
	gemm.MultiplyTriangles(grad, upstream/T(grad.Rows), inverse.T(), inverse.N(), 0, compute.Triangles{A: compute.Upper, B: compute.Lower})
	gemm.Multiply(grad, -upstream/T(l.fit), l.alpha.N(), l.alpha.T(), 1)
}
