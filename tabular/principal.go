package tabular

import "github.com/mercer/mercer/internal/engine/simd"

// scaledColumns returns a copy of m with each column times its gain.
func scaledColumns(m matrix, gains []float32) matrix {
	scaled := zeros(m.Rows, m.Cols)
	for i := range m.Rows {
		simd.Multiply(scaled.Row(i), m.Row(i), gains)
	}
	return scaled
}
