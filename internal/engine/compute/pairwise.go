package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// Between writes the Gram matrix of a kernel that has to be called for each pair of rows.
func Between[T simd.Float](k kernel.Pairwise, gram, x, y simd.Matrix[T]) {
	rows, others := simd.CopyAs[float64](x), simd.CopyAs[float64](y)
	parallel.Each(x.Rows, y.Rows*x.Cols*parallel.ElementCost, func(i int) {
		for j := range gram.Row(i) {
			gram.Row(i)[j] = T(k.Between(rows.Row(i), others.Row(j), nil))
		}
	})
}

// BetweenGradient writes the gradient of x, given that of the Gram matrix of x and y.
// The kernel is symmetric, so with the two swapped and upstream transposed it gives the gradient of y.
func BetweenGradient[T simd.Float](k kernel.Pairwise, grad, x, y simd.Matrix[T], upstream simd.Factor[T]) {
	rows, others := simd.CopyAs[float64](x), simd.CopyAs[float64](y)
	parallel.Spans(x.Rows, y.Rows*x.Cols*parallel.ElementCost, func(from, to int) {
		slope, sum := make([]float64, x.Cols), simd.Dense(make([]float64, x.Cols), 1, x.Cols)
		for i := from; i < to; i++ {
			clear(sum.Data)
			for j := range y.Rows {
				clear(slope)
				k.Between(rows.Row(i), others.Row(j), slope)
				simd.For[float64]().Combine(sum.Data, 1, sum.Data, float64(upstream.Part(i, j, 1, 1).Data[0]), slope)
			}
			simd.Convert(grad.Band(i, 1), sum)
		}
	})
}
