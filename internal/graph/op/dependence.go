package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Dependence returns ⟨K, HLH⟩, where K is k's matrix on x, L is l's on y, and H centres. It stores neither matrix.
func Dependence(k, l kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	s := pairLossSettings{keyed(k), keyed(l), compute.Agreement}
	return define("Dependence", s, newDependence[float32], newDependence[float64]).apply(nil, x, y)
}

// newDependence takes y's gradient from the same sum with the roles swapped, since a pair loss has none in its ideal.
func newDependence[T simd.Float](shapes []tensor.Shape, s pairLossSettings) function[T] {
	ofX, ofY := newPairLoss[T](shapes, s), newPairLoss[T](shapes, pairLossSettings{s.idealKernel, s.kernel, s.discrepancy})
	return function[T]{ofX.forward, func(in [][]T, upstream []T, grads [][]T) {
		if grads[0] != nil {
			ofX.backward(in, upstream, grads)
		}
		if swapped := [][]T{in[1], in[0]}; grads[1] != nil {
			ofY.forward(pass{backwardFollows: true}, swapped, make([]T, 1))
			ofY.backward(swapped, upstream, grads[1:])
		}
	}}
}

// newCentring returns what finds the offsets that centre a kernel's matrix on n points.
func newCentring[T simd.Float](n int, k keyedKernel) func(points simd.Matrix[T]) []T {
	r, driver, shares, means := simd.For[T](), newDriver[T](k), slices.Repeat([]T{1 / T(n)}, n), make([]T, n)
	return func(points simd.Matrix[T]) []T {
		pairWithItself(&driver, points)
		driver.Forward(compute.Expand(rowsOf(means, n), rowsOf(shares, n)), false)
		r.Affine(means, means, r.Dot(means, shares)/2, -1, 0)
		return means
	}
}
