package linalg

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// LeaveOneOut sets alpha = A⁻¹·y, the coefficients of a kernel ridge regression. It sets residuals to what each row
// is missed by when the regression is fitted to all the others, which is αᵢ / (A⁻¹)ᵢᵢ. The two may be the same matrix.
func (c *Cholesky[T]) LeaveOneOut(residuals, alpha, y simd.Matrix[T]) {
	c.Solve(alpha, y)
	n := c.inverse.Rows
	diagonal := simd.Resize(&c.half, n) // of A⁻¹: the squared norms of L⁻¹'s columns
	scratch := simd.Resize(&c.flipped, n)
	parallel.Spans(n, 4*n, func(from, to int) {
		sums, squares := diagonal[from:to], scratch[from:to]
		clear(sums)
		for i := from; i < n; i++ {
			row := c.inverse.Row(i)[from:to]
			simd.Multiply(squares, row, row)
			simd.Accumulate(sums, squares)
		}
	})
	for i, entry := range diagonal {
		simd.For[T]().Affine(residuals.Row(i), alpha.Row(i), 0, 1/entry, 0)
	}
}
