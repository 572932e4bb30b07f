package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Mixture is the Gram matrix, among some points, of a rough and a smooth kernel: a·exp(−r) + exp(−s·r²).
// Its shape is (log a, log s). Both kernels share one product, as do their gradients.
type Mixture[T simd.Float] struct {
	squares, rough, roughSlope, smooth, ones []T

	distances Pairs[T]
	rows      Rows[T]
	centers   Centers[T]
	gemm      Gemm[T]
}

// MixtureKernel returns the kernel that has this shape.
func MixtureKernel(shape []float64) kernel.Kernel {
	return kernel.Sum{
		kernel.Scaled{Kernel: kernel.Laplacian{Sigma: 1}, Factor: math.Exp(shape[0])},
		kernel.Gaussian{Sigma: math.Sqrt(0.5 / math.Exp(shape[1]))},
	}
}

func exp[T simd.Float](x T) T { return T(math.Exp(float64(x))) }

// Forward writes the Gram matrix of points.
func (m *Mixture[T]) Forward(gram []T, points simd.Matrix[T], shape []T) {
	r, n := simd.For[T](), points.Rows
	// A learnt metric can spread the points over thousands of length scales. One product would then lose the distances
	// between neighbours, and the matrix would be far from positive definite. The driver measures those again.
	m.rows.Matrix = points
	m.distances.Map, m.distances.Source, m.distances.Centers = Map[T]{radial: true}, &m.rows, &m.centers
	m.centers.Set(m.distances.Map, points.N(), nil)
	m.distances.Forward(Into(simd.Reuse(&m.squares, n, n)), false)
	for _, buffer := range []*[]T{&m.rough, &m.roughSlope, &m.smooth} {
		simd.Resize(buffer, n*n)
	}
	parallel.Spans(n*n, 3*MapCost, func(from, to int) {
		r.Matern(m.rough[from:], m.roughSlope[from:], m.squares[from:to], simd.Matern[T]{Scale: 1, Inverse: -1})
		r.Gaussian(m.smooth[from:], m.squares[from:to], -exp(shape[1]))
		r.Combine(gram[from:to], exp(shape[0]), m.rough[from:], 1, m.smooth[from:])
	})
}

// Backward follows Forward, and takes an upstream gradient that is symmetric. It skips a gradient that is nil.
func (m *Mixture[T]) Backward(pointsGrad, shapeGrad []T, points simd.Matrix[T], shape, upstream []T) {
	r, n, a, s := simd.For[T](), points.Rows, exp(shape[0]), exp(shape[1])
	w, ones := simd.Dense(m.roughSlope, n, n), simd.Ones(&m.ones, n)
	sums := parallel.Sum(n, 3*MapCost*n, 2, func(i int, sums []float64) {
		row, smooth, up := w.Row(i), m.smooth[i*n:][:n], upstream[i*n:][:n]
		r.Multiply(smooth, smooth, up)
		sums[0] += float64(r.Dot(up, m.rough[i*n:]))
		sums[1] += float64(r.Dot(smooth, m.squares[i*n:]))
		// With W the gradient in the squared distances, that in point i is 4·Σⱼ Wᵢⱼ·(xᵢ − xⱼ).
		r.Multiply(row, row, up)
		r.Combine(row, a/2, row, -s, smooth)
		row[i] = 0
		row[i] = -r.Dot(row, ones)
	})
	copy(shapeGrad, []T{a * T(sums[0]), -s * T(sums[1])})
	if pointsGrad != nil {
		m.gemm.Multiply(simd.Dense(pointsGrad, n, points.Cols), -4, w.N(), points.N(), 0)
	}
}
