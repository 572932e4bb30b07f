// Package linalg holds the dense linear algebra: Cholesky factors, whitening and principal components.
package linalg

import (
	"cmp"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
)

// ErrIndefinite is the cause of an error when a matrix is further from positive definite than rounding explains.
var ErrIndefinite = errors.New("the kernel's matrix is not positive definite: check that it is a kernel and does not overflow")

// A Cholesky solves systems in a symmetric positive semidefinite matrix A = L·Lᵀ. Every factorisation goes through it.
// It keeps its buffers, so one Cholesky serves one goroutine.
type Cholesky[T simd.Float] struct {
	// Continue, if set, is asked often during a factorisation, from any thread. Its error ends that, and must then persist.
	Continue func() error

	inverse               simd.Matrix[T] // L⁻¹
	buffer, half, flipped []T
	small                 []float64
	gemm                  compute.Gemm[T]
}

// Factor factors the n × n matrix whose lower triangle fill writes.
//
// Rounding can leave a kernel's matrix indefinite, above all where rows repeat. It is then filled again, and a
// share of its diagonal, the jitter, is added to that: the least of a rising series that lets it be factored.
func (c *Cholesky[T]) Factor(n int, fill func(a simd.Matrix[T]) error) error {
	// An odd number of cache lines to a row keeps the rows of a block out of each other's way.
	line := 64 / simd.Size[T]()
	c.inverse = simd.Reuse(&c.buffer, n, (simd.CeilDiv(n, line)|1)*line).Left(n)
	if c.Continue != nil {
		c.gemm.Abandon = func() bool { return c.Continue() != nil }
		defer func() { c.gemm.Abandon = nil }()
	}
	for _, jitter := range []T{0, 1e-10, 1e-7, 1e-4, 1e-3, 1e-2, 1e-1} {
		if jitter > 0 && jitter < Rounding[T]()*T(max(1, n/200)) {
			continue // the error grows with n, and a try that fails costs as much as one that succeeds
		}
		if err := fill(c.inverse); err != nil {
			return err
		}
		for i := range n {
			c.inverse.Row(i)[i] += jitter * cmp.Or(c.inverse.Row(i)[i], 1)
		}
		factored := c.invert(c.inverse)
		if c.Continue != nil && c.Continue() != nil {
			return c.Continue()
		}
		if factored && simd.Finite(c.LogDeterminant()) {
			return nil
		}
	}
	return errors.WithStack(ErrIndefinite)
}

// FactorCopy factors a + ridge·I, and leaves a as it is.
func (c *Cholesky[T]) FactorCopy(a simd.Matrix[T], ridge T) error {
	return c.Factor(a.Rows, func(dst simd.Matrix[T]) error {
		simd.For[T]().Copy(dst, a)
		AddRidge(dst, ridge)
		return nil
	})
}

// Rounding is the share of a diagonal that a factorisation in this precision may lose.
func Rounding[T simd.Float]() T {
	if simd.Size[T]() == 4 {
		return 1e-5
	}
	return 1e-13
}

// AddRidge adds ridge·I to a.
func AddRidge[T simd.Float](a simd.Matrix[T], ridge T) {
	for i := range a.Rows {
		a.Row(i)[i] += ridge
	}
}

// meanDiagonal is 1 for a matrix of zeros.
func meanDiagonal(a simd.Matrix[float64]) float64 {
	var trace float64
	for i := range a.Rows {
		trace += a.Row(i)[i]
	}
	return cmp.Or(trace/float64(a.Rows), 1)
}

// LogDeterminant returns log det A.
func (c *Cholesky[T]) LogDeterminant() (sum float64) {
	for i := range c.inverse.Rows {
		sum -= 2 * math.Log(float64(c.inverse.Row(i)[i]))
	}
	return sum
}

// Whitening returns L⁻ᵀ, as a new matrix.
func (c *Cholesky[T]) Whitening() simd.Matrix[T] {
	upper := simd.Zeros[T](c.inverse.Rows, c.inverse.Rows)
	transpose(upper, c.inverse)
	return upper
}

// Solve sets x = A⁻¹·y. They may be the same matrix.
func (c *Cholesky[T]) Solve(x, y simd.Matrix[T]) {
	// With the few columns as rows, the second product reads L⁻¹ in its own order too.
	half, flipped := simd.Reuse(&c.half, y.Rows, y.Cols), simd.Reuse(&c.flipped, y.Cols, y.Rows)
	c.gemm.MultiplyTriangles(half, 1, c.inverse.N(), y.N(), 0, compute.Triangles{A: compute.Lower})
	c.gemm.MultiplyTriangles(flipped, 1, half.T(), c.inverse.N(), 0, compute.Triangles{B: compute.Lower})
	simd.For[T]().Transpose(x, flipped)
}
