package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Mixture is the Gram matrix, among some points, of a rough and a smooth kernel: a·exp(−r) + exp(−s·r²).
// Its shape is (log a, log s). Both kernels share one product, as do their gradients.
type Mixture[T Float] struct {
	squares, rough, roughSlope, smooth []T
	norms, near, ones                  []T
	gemm                               Gemm[T]
}

// MixtureKernel returns the kernel that has this shape.
func MixtureKernel(shape []float64) kernel.Kernel {
	return kernel.Sum{
		kernel.Scaled{Kernel: kernel.Laplacian{Sigma: 1}, Factor: math.Exp(shape[0])},
		kernel.Gaussian{Sigma: math.Sqrt(0.5 / math.Exp(shape[1]))},
	}
}

func exp[T Float](x T) T { return T(math.Exp(float64(x))) }

// Forward writes the Gram matrix of points, which should lie around the origin.
func (m *Mixture[T]) Forward(gram []T, points simd.Matrix[T], shape []T) {
	const tolerance = 2e-6 // a distance this small beside the norms is rounding, and counts as 0
	r, n := simd.For[T](), points.Rows
	squares, norms := matrix(&m.squares, n, n), resize(&m.norms, n)
	m.gemm.Multiply(squares, 1, points.N(), points.T(), 0)
	for i := range norms {
		norms[i] = squares.Row(i)[i]
	}
	r.Distances(squares, norms, norms, resize(&m.near, n), tolerance)
	r.Matern(resize(&m.rough, n*n), resize(&m.roughSlope, n*n), m.squares, simd.Matern[T]{Scale: 1, Inverse: -1})
	r.Gaussian(resize(&m.smooth, n*n), m.squares, -exp(shape[1]))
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
	ones := resize(&m.ones, n)
	for i := range ones {
		ones[i] = 1
	}
	for i := range n {
		w.Row(i)[i] = 0
		w.Row(i)[i] = -r.Dot(w.Row(i), ones)
	}
	m.gemm.Multiply(simd.Dense(pointsGrad, n, points.Cols), -4, w.N(), points.N(), 0)
}
