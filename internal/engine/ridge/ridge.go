// Package ridge solves kernel ridge regression: exactly, or on some centres by conjugate gradients.
package ridge

import (
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Problem is to minimise Σᵢ Weightsᵢ·‖f(xᵢ) − Targetsᵢ‖² + Ridge·(αᵀ·K(C, C)·α + ‖Slopes‖²),
// where f(x) = K(point(x), C)·α + linear(x)·Slopes. The rows should be in random order.
type Problem[T simd.Float] struct {
	Kernel  kernel.Kernel // fused
	Ridge   float64
	Targets simd.Matrix[T] // with no gaps
	Weights []float64      // all positive
	// Groups lists the rows, ascending, of each group whose noise has the correlation Shared. Only [Problem.Exact] uses them.
	Groups [][]int
	Shared float64
	// Read returns some rows' points and linear features, with no gaps. There may be none of the latter.
	Read func(from, to int) (points, linear simd.Matrix[T], err error)
}

// A Solution holds the parts of f. The centres are the points of the first rows.
type Solution[T simd.Float] struct{ Centers, Alpha, Slopes simd.Matrix[T] }

// ExactRows returns the most rows that [Problem.Exact] should be given, in this many bytes.
func ExactRows[T simd.Float](memory int64) int {
	const most = 12000 // the time grows as the cube, and is here some ten seconds of one core
	return min(most, side(memory, simd.Size[T]()))
}

// Exact makes every row a centre. It also returns what each row is predicted to be by the fit to all the others,
// or to all the other groups.
// It works in cholesky, so that one matrix can serve many problems.
func (p Problem[T]) Exact(cholesky *linalg.Cholesky[T]) (s Solution[T], leftOut simd.Matrix[T], err error) {
	n, outputs := p.Targets.Rows, p.Targets.Cols
	points, linear, err := p.Read(0, n)
	if err != nil {
		return s, leftOut, err
	}
	var gemm compute.Gemm[T]
	err = cholesky.Factor(n, func(gram simd.Matrix[T]) error {
		compute.NewPairs(p.Kernel, points, points).Forward(compute.Into(gram), false)
		if linear.Cols > 0 {
			gemm.AddLower(gram, 1, linear.N(), linear.T())
		}
		for i, weight := range p.Weights {
			// A ridge that is lost in the rounding of the diagonal would leave the solution no correct digit.
			gram.Row(i)[i] += T(p.Ridge*Variance(weight)) + linalg.Rounding[T]()*gram.Row(i)[i]
		}
		for _, rows := range p.Groups {
			for k, i := range rows {
				for _, j := range rows[:k] {
					gram.Row(i)[j] += T(p.Ridge * p.Shared * math.Sqrt(Variance(p.Weights[i])*Variance(p.Weights[j])))
				}
			}
		}
		return nil
	})
	if err != nil {
		return s, leftOut, err
	}
	alpha, leftOut := simd.Zeros[T](n, outputs), simd.Zeros[T](n, outputs)
	cholesky.LeaveOneOut(leftOut, alpha, p.Targets)
	err = cholesky.LeaveGroupsOut(leftOut, alpha, p.Groups)
	simd.For[T]().Combine(leftOut.Data, 1, p.Targets.Data, -1, leftOut.Data)
	return Solution[T]{simd.CopyAs[T](points), alpha, compute.Product(linear.T(), alpha.N())}, leftOut, err
}

// Variance returns the variance of a row's noise, relative to that of a row of weight 1.
// It is bounded so that it fits a float32. A row at that bound already counts for nothing.
func Variance(weight float64) float64 { return min(1/weight, 1e12) }
