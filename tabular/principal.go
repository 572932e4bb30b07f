package tabular

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/mat"
)

func product(a, b simd.Factor[float32]) matrix {
	rows, cols := a.Rows, b.Cols
	if a.Transposed {
		rows = a.Cols
	}
	if b.Transposed {
		cols = b.Rows
	}
	var gemm compute.Gemm[float32]
	c := zeros(rows, cols)
	gemm.Multiply(c, 1, a, b, 0)
	return c
}

// scaledColumns returns a copy of m with each column times its gain.
func scaledColumns(m matrix, gains []float32) matrix {
	scaled := zeros(m.Rows, m.Cols)
	for i := range m.Rows {
		compute.Multiply(scaled.Row(i), m.Row(i), gains)
	}
	return scaled
}

// principal returns, one to a row, the orthonormal directions along which some points spread most from the origin,
// and their sums of squares along each. It leaves out directions in which they hardly spread at all.
func principal(points matrix, most int, rng *rand.Rand) (directions matrix, squares []float32) {
	const iterations, negligible = 6, 1e-5
	basis := zeros(min(most+most/4, points.Rows, points.Cols), points.Cols)
	for at := range basis.Data {
		basis.Data[at] = float32(rng.NormFloat64())
	}
	for range iterations {
		basis = orthonormal(product(product(points.N(), basis.T()).T(), points.N()))
	}
	along := product(points.N(), basis.T())
	small := product(along.T(), along.N())
	wide := mat.NewSymDense(small.Rows, nil)
	for at, value := range small.Data {
		wide.SetSym(at/small.Cols, at%small.Cols, float64(value))
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	if !eigen.Factorize(wide, true) {
		return zeros(1, points.Cols), []float32{0}
	}
	eigen.VectorsTo(&vectors)
	values, rotation := eigen.Values(nil), zeros(min(most, small.Rows), small.Cols) // they ascend
	for i := range rotation.Rows {
		from := len(values) - 1 - i
		if i > 0 && values[from] <= negligible*values[len(values)-1] {
			break
		}
		squares = append(squares, float32(values[from]))
		for j := range rotation.Cols {
			rotation.Row(i)[j] = float32(vectors.At(j, from))
		}
	}
	return product(rotation.Band(0, len(squares)).N(), basis.N()), squares
}

// orthonormal applies Gram and Schmidt's method to the rows of m, in place.
// One that depends on those before becomes zero.
func orthonormal(m matrix) matrix {
	r, wide := simd.For[float64](), ridge.Zeros[float64](m.Rows, m.Cols)
	for i := range m.Rows {
		row := wide.Row(i)
		for j, value := range m.Row(i) {
			row[j] = float64(value)
		}
		before := r.Dot(row, row)
		for earlier := range i {
			r.Combine(row, 1, row, -r.Dot(row, wide.Row(earlier)), wide.Row(earlier))
		}
		var gain float64
		if after := r.Dot(row, row); after > 1e-16*before {
			gain = 1 / math.Sqrt(after)
		}
		r.Affine(row, row, 0, gain, 0)
		for j, value := range row {
			m.Row(i)[j] = float32(value)
		}
	}
	return m
}
