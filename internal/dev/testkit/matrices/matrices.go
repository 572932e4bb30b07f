// Package matrices holds what the tests of the engine share.
package matrices

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/mat"
)

// Random returns standard normal elements.
func Random(rng *rand.Rand, rows, cols int) simd.Matrix[float64] {
	m := simd.Dense(make([]float64, rows*cols), rows, cols)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

// AsGonum views a matrix that has no gaps.
func AsGonum(m simd.Matrix[float64]) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }

// Product returns a·b, by gonum.
func Product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}
