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

// LeaveGroupsOut is [Cholesky.LeaveOneOut] for whole groups of rows, each ascending, given its alpha and residuals.
// The residuals of a group B are ((A⁻¹)_BB)⁻¹·α_B.
func (c *Cholesky[T]) LeaveGroupsOut(residuals, alpha simd.Matrix[T], groups [][]int) error {
	const band = 512
	var block Cholesky[float64] // the product squares L⁻¹, which only float64 has the digits for
	var buffer []float64
	for _, rows := range groups {
		if len(rows) < 2 {
			continue
		}
		err := block.Factor(len(rows), func(a simd.Matrix[float64]) error {
			a.Clear()
			for from := rows[0]; from < c.inverse.Rows; from += band {
				columns := simd.Reuse(&buffer, min(band, c.inverse.Rows-from), len(rows))
				for i := range columns.Rows {
					in, out := c.inverse.Row(from+i), columns.Row(i)
					for j, row := range rows {
						if out[j] = 0; row <= from+i {
							out[j] = float64(in[row])
						}
					}
				}
				block.gemm.AddLower(a, 1, columns.T(), columns.N())
			}
			return nil
		})
		if err != nil {
			return err
		}
		own := simd.CopyAs[float64](alpha.Select(rows))
		block.Solve(own, own)
		for j, row := range rows {
			simd.Convert(residuals.Band(row, 1), own.Band(j, 1))
		}
	}
	return nil
}

// Forecast returns what the rows from origin to end are missed by when the regression is fitted to those before origin.
// With z = L⁻¹·y, those residuals r solve (L⁻¹)_BB·r = z_B, so every origin comes from the one factorisation.
func (c *Cholesky[T]) Forecast(y simd.Matrix[T], origin, end int) simd.Matrix[T] {
	r, flipped := simd.For[T](), simd.Zeros[T](y.Cols, y.Rows)
	r.Transpose(flipped, y)
	residuals, out := simd.Zeros[T](end-origin, y.Cols), make([]T, end-origin)
	for j := range y.Cols {
		for i := range out {
			row := c.inverse.Row(origin + i)[:origin+i+1]
			out[i] = (r.Dot(row, flipped.Row(j)[:len(row)]) - r.Dot(row[origin:origin+i], out[:i])) / row[origin+i]
			residuals.Row(i)[j] = out[i]
		}
	}
	return residuals
}
