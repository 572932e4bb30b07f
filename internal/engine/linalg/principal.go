package linalg

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/mat"
)

// Principal returns, one to a row, the orthonormal directions along which some points spread most from the origin,
// and their sums of squares along each. It leaves out directions in which they hardly spread at all.
//
// It is randomised subspace iteration. gonum's stat.PC finds every direction, which takes minutes for wide rows.
func Principal[T simd.Float](points simd.Matrix[T], most, iterations int, rng *rand.Rand) (directions simd.Matrix[T], squares []float64) {
	// Where clusters lie far apart, a direction with a thousandth of their spread may be all that tells neighbours apart.
	const leastSpare, negligible = 8, 1e-9
	basis := simd.Zeros[T](min(most+max(leastSpare, most/4), points.Rows, points.Cols), points.Cols)
	for at := range basis.Data {
		basis.Data[at] = T(rng.NormFloat64())
	}
	for range iterations {
		basis = orthonormal(compute.Product(compute.Product(points.N(), basis.T()).T(), points.N()))
	}
	along := compute.Product(points.N(), basis.T())
	scatter := simd.CopyAs[float64](compute.Product(along.T(), along.N()))
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(scatter.Rows, scatter.Data), true) {
		return simd.Zeros[T](1, points.Cols), []float64{0}
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values, rotation := eigen.Values(nil), []float64(nil)
	for i, value := range slices.Backward(values) {
		if len(squares) == most || squares != nil && value <= negligible*squares[0] {
			break
		}
		squares, rotation = append(squares, value), append(rotation, mat.Col(nil, i, &vectors)...)
	}
	return compute.Product(simd.CopyAs[T](simd.Dense(rotation, len(squares), basis.Rows)).N(), basis.N()), squares
}

// orthonormal applies the Gram-Schmidt process to the rows of m. A row that depends on those before it becomes zero.
func orthonormal[T simd.Float](m simd.Matrix[T]) simd.Matrix[T] {
	r, wide := simd.For[float64](), simd.CopyAs[float64](m)
	for i := range wide.Rows {
		row := wide.Row(i)
		before := r.Dot(row, row)
		for earlier := range i {
			r.Combine(row, 1, row, -r.Dot(row, wide.Row(earlier)), wide.Row(earlier))
		}
		var gain float64
		if after := r.Dot(row, row); after > 1e-16*before {
			gain = 1 / math.Sqrt(after)
		}
		r.Affine(row, row, 0, gain, 0)
	}
	return simd.CopyAs[T](wide)
}
