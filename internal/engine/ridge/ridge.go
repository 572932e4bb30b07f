// Package ridge solves kernel ridge regression: exactly, or on some centres by conjugate gradients.
package ridge

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Problem is to minimise Σᵢ Weightsᵢ·‖f(xᵢ) − Targetsᵢ‖² + Ridge·αᵀ·K(C, C)·α, where f(x) = K(x, C)·α.
// The rows should be in random order.
type Problem[T simd.Float] struct {
	Kernel  kernel.Kernel // fused
	Ridge   float64
	Targets simd.Matrix[T] // with no gaps
	Weights []float64      // all positive
	// Read returns some rows, with no gaps.
	Read func(from, to int) (simd.Matrix[T], error)
}

// ExactRows returns the most rows that [Problem.Exact] should be given, in this many bytes.
func ExactRows[T simd.Float](memory int64) int {
	const most = 12000 // the time grows as the cube, and is here some ten seconds of one core
	return min(most, side(memory, simd.Size[T]()))
}

// Exact makes every row a centre. It also returns what each row is predicted to be by the fit to all the others.
// It works in cholesky, so that one matrix can serve many problems.
func (p Problem[T]) Exact(cholesky *linalg.Cholesky[T]) (alpha, leftOut simd.Matrix[T], err error) {
	n, outputs := p.Targets.Rows, p.Targets.Cols
	points, err := p.Read(0, n)
	if err != nil {
		return alpha, leftOut, err
	}
	err = cholesky.Factor(n, func(gram simd.Matrix[T]) error {
		compute.NewPairs(p.Kernel, points, points).Forward(compute.IntoLower(gram), false)
		for i, weight := range p.Weights {
			// A ridge that is lost in the rounding of the diagonal would leave the solution no correct digit.
			gram.Row(i)[i] += T(p.Ridge*Variance(weight)) + linalg.Rounding[T]()*gram.Row(i)[i]
		}
		return nil
	})
	if err != nil {
		return alpha, leftOut, err
	}
	alpha, leftOut = simd.Zeros[T](n, outputs), simd.Zeros[T](n, outputs)
	cholesky.LeaveOneOut(leftOut, alpha, p.Targets)
	simd.For[T]().Combine(leftOut.Data, 1, p.Targets.Data, -1, leftOut.Data)
	return alpha, leftOut, nil
}

// Variance returns the variance of a row's noise, relative to that of a row of weight 1.
// It is bounded so that it fits a float32. A row at that bound already counts for nothing.
func Variance(weight float64) float64 { return min(1/weight, 1e12) }
