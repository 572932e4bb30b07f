package linalg

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// LeaveOneOut sets alpha = A⁻¹·y, the coefficients of a kernel ridge regression. It sets residuals to what each row
// is missed by when the regression is fitted to all the others, which is αᵢ / (A⁻¹)ᵢᵢ. The two may be the same matrix.
func (c *Cholesky[T]) LeaveOneOut(residuals, alpha, y simd.Matrix[T]) {
	c.Solve(alpha, y)
	for i, entry := range c.inverseDiagonal() {
		simd.For[T]().Affine(residuals.Row(i), alpha.Row(i), 0, 1/entry, 0)
	}
}

// inverseDiagonal returns that of A⁻¹, which is the squared norms of L⁻¹'s columns. It lasts until the next solve.
func (c *Cholesky[T]) inverseDiagonal() []T {
	const band = 256
	n := c.inverse.Rows
	diagonal := simd.Resize(&c.half, n)
	parallel.Spans(simd.CeilDiv(n, band), band*n*parallel.ElementCost/2, func(from, to int) {
		first, sums := band*from, diagonal[band*from:min(n, band*to)]
		clear(sums)
		for i := first; i < n; i++ {
			row := c.inverse.Row(i)[first:]
			simd.AddProducts(sums, row, row)
		}
	})
	return diagonal
}
