package linalg

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// LeaveOneOut sets alpha = A⁻¹·y, the coefficients of a kernel ridge regression. It sets residuals to what each row
// is missed by when the regression is fitted to all the others, which is αᵢ / (A⁻¹)ᵢᵢ. The two may be the same matrix.
func (c *Cholesky[T]) LeaveOneOut(residuals, alpha, y simd.Matrix[T]) {
	const band = 256
	c.Solve(alpha, y)
	n := c.inverse.Rows
	diagonal := simd.Resize(&c.half, n) // of A⁻¹: the squared norms of L⁻¹'s columns
	parallel.Spans(simd.CeilDiv(n, band), band*n*parallel.ElementCost/2, func(from, to int) {
		first, sums := band*from, diagonal[band*from:min(n, band*to)]
		clear(sums)
		for i := first; i < n; i++ {
			row := c.inverse.Row(i)[first:]
			simd.AddProducts(sums, row, row)
		}
	})
	for i, entry := range diagonal {
		simd.For[T]().Affine(residuals.Row(i), alpha.Row(i), 0, 1/entry, 0)
	}
}
