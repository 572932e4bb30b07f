// Package ridge solves kernel ridge regression: exactly, or on some centres by conjugate gradients.
package ridge

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Problem is to minimise Σᵢ Weightsᵢ·‖f(xᵢ) − Targetsᵢ‖² + Ridge·(αᵀ·K(C, C)·α + ‖Slopes‖²),
// where f(x) = K(point(x), C)·α + linear(x)·Slopes. The rows should be in random order.
type Problem[T simd.Float] struct {
	Kernel  kernel.Kernel // fused
	Ridge   float64
	Targets simd.Matrix[T]
	Weights []float64 // all positive
	// Read returns some rows' points and linear features, with no gaps. There may be none of the latter.
	Read func(from, to int) (points, linear simd.Matrix[T], err error)
}

// A Solution holds the parts of f. The centres are the points of the first rows.
type Solution[T simd.Float] struct{ Centers, Alpha, Slopes simd.Matrix[T] }

// ErrIndefinite is the cause of an error when a matrix cannot be factored.
var ErrIndefinite = errors.New("the kernel matrix is not positive definite: check the kernel, or raise the penalty")

// Zeros returns a new matrix.
func Zeros[T simd.Float](rows, cols int) simd.Matrix[T] {
	return simd.Dense(make([]T, rows*cols), rows, cols)
}

func clone[T simd.Float](m simd.Matrix[T]) simd.Matrix[T] {
	m.Data = slices.Clone(m.Data)
	return m
}

// Around returns a driver of k between any rows and these centres.
func Around[T simd.Float](k kernel.Kernel, centers simd.Matrix[T]) *compute.Pairs[T] {
	driver := &compute.Pairs[T]{Map: compute.KernelMap[T](k), Centers: &compute.Centers[T]{}}
	driver.Source = &compute.Rows[T]{Matrix: centers}
	driver.Centers.Set(driver.Map, centers.N(), nil)
	return driver
}

// ExactRows returns the most rows that [Problem.Exact] should be given, in this many bytes.
func ExactRows[T simd.Float](memory int64) int {
	const most = 12000 // the time grows as the cube, and is here some ten seconds of one core
	return min(most, side(memory, simd.Size[T]()))
}

// Exact makes every row a centre. It also returns what each row is predicted to be by the fit to all the others.
// It works in cholesky, so that one matrix can serve many problems.
func (p Problem[T]) Exact(cholesky *compute.Cholesky[T]) (s Solution[T], leftOut simd.Matrix[T], err error) {
	n, outputs := p.Targets.Rows, p.Targets.Cols
	points, linear, err := p.Read(0, n)
	if err != nil {
		return s, leftOut, err
	}
	var gemm compute.Gemm[T]
	factor := func(jitter T) bool {
		gram := cholesky.Room(n)
		Around(p.Kernel, points).Forward(cholesky.Head(), false)
		if linear.Cols > 0 {
			gemm.AddLower(gram, 1, linear.N(), linear.T())
		}
		for i, weight := range p.Weights {
			gram.Row(i)[i] += T(p.Ridge/weight) + jitter*gram.Row(i)[i]
		}
		return cholesky.Factor(0)
	}
	// A ridge that is lost in the rounding of the diagonal would let a factorisation succeed with no correct digit.
	rounding := map[int]T{4: 1e-5, 8: 1e-13}[simd.Size[T]()]
	if !slices.ContainsFunc([]T{rounding, 1e-3, 1e-1}, factor) {
		return s, leftOut, errors.WithStack(ErrIndefinite)
	}
	s = Solution[T]{clone(points), Zeros[T](n, outputs), Zeros[T](linear.Cols, outputs)}
	cholesky.Solve(s.Alpha, p.Targets)
	gemm.Multiply(s.Slopes, 1, linear.T(), s.Alpha.N(), 0)
	diagonal, leftOut := make([]T, n), Zeros[T](n, outputs)
	cholesky.InverseDiagonal(diagonal)
	for i, entry := range diagonal {
		simd.For[T]().Combine(leftOut.Row(i), 1, p.Targets.Row(i), -1/entry, s.Alpha.Row(i))
	}
	return s, leftOut, nil
}
