package compute

import (
	"math"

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
	r.Matern(simd.Resize(&m.rough, n*n), simd.Resize(&m.roughSlope, n*n), m.squares, simd.Matern[T]{Scale: 1, Inverse: -1})
	r.Gaussian(simd.Resize(&m.smooth, n*n), m.squares, -exp(shape[1]))
	r.Combine(gram, exp(shape[0]), m.rough, 1, m.smooth)
}

// Backward follows Forward, and takes an upstream gradient that is symmetric. It skips a gradient that is nil.
func (m *Mixture[T]) Backward(pointsGrad, shapeGrad []T, points simd.Matrix[T], shape, upstream []T) {
	r, n, a, s := simd.For[T](), points.Rows, exp(shape[0]), exp(shape[1])
	r.Multiply(m.smooth, m.smooth, upstream)
	if shapeGrad != nil {
		shapeGrad[0], shapeGrad[1] = a*r.Dot(m.rough, upstream), -s*r.Dot(m.smooth, m.squares)
	}
	if pointsGrad == nil {
		return
	}
	// With W the gradient in the squared distances, that in point i is 4·Σⱼ Wᵢⱼ·(xᵢ − xⱼ).
	w := simd.Dense(m.roughSlope, n, n)
	r.Multiply(w.Data, w.Data, upstream)
	r.Combine(w.Data, a/2, w.Data, -s, m.smooth)
	ones := simd.Ones(&m.ones, n)
	for i := range n {
		w.Row(i)[i] = 0
		w.Row(i)[i] = -r.Dot(w.Row(i), ones)
	}
	m.gemm.Multiply(simd.Dense(pointsGrad, n, points.Cols), -4, w.N(), points.N(), 0)
}
