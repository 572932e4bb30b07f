package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Map is the scalar function that follows the product.
type Map[T simd.Float] struct {
	radial bool // its argument is a squared distance, not an inner product
	rate   T    // if not 0, the map is exp(rate·t), so its values give its slopes
	// Apply writes the function of src to value. If sloped, it also returns the derivative
	// as factor·slope, where slope is value or spare. It is nil for the identity.
	Apply func(value, spare, src []T, sloped bool) (slope []T, factor T)
}

// Radial reports whether the map is of squared distances.
func (m Map[T]) Radial() bool { return m.radial }

// KernelMap returns the profile of a fused kernel. One that has no vector routine is called for each pair.
func KernelMap[T simd.Float](k kernel.Kernel) Map[T] {
	r := simd.For[T]()
	matern := func(m simd.Matern[T]) Map[T] {
		return Map[T]{radial: true, Apply: func(value, spare, src []T, _ bool) ([]T, T) {
			r.Matern(value, spare, src, m)
			return spare, m.Scale * m.Scale / 2
		}}
	}
	switch k := k.(type) {
	case kernel.Linear:
		return Map[T]{}
	case kernel.Gaussian:
		scale := T(-0.5 / (k.Sigma * k.Sigma))
		return Map[T]{radial: true, rate: scale, Apply: func(value, _, src []T, _ bool) ([]T, T) {
			r.Gaussian(value, src, scale)
			return value, scale
		}}
	case kernel.Laplacian:
		return matern(simd.Matern[T]{Scale: T(1 / k.Sigma), Inverse: -1})
	case kernel.Matern32:
		return matern(simd.Matern[T]{Scale: T(math.Sqrt(3) / k.Sigma), V1: 1, S0: -1})
	case kernel.Matern52:
		return matern(simd.Matern[T]{Scale: T(math.Sqrt(5) / k.Sigma), V1: 1, V2: 1.0 / 3, S0: -1.0 / 3, S1: -1.0 / 3})
	case kernel.Polynomial:
		return Map[T]{Apply: func(value, spare, src []T, _ bool) ([]T, T) {
			r.Power(value, spare, src, T(k.Scale), T(k.Offset), k.Degree)
			return spare, T(float64(k.Degree) * k.Scale)
		}}
	case kernel.Sum:
		return joinMaps(k, addMap[T])
	case kernel.Product:
		return joinMaps(k, multiplyMap[T])
	case kernel.Scaled:
		return KernelMap[T](k.Kernel).rescaled(1, T(k.Factor))
	case kernel.Stretched:
		return KernelMap[T](k.Kernel).rescaled(T(1/(k.Length*k.Length)), 1)
	}
	radial := k.Radial()
	return Map[T]{radial: radial, Apply: func(value, spare, src []T, _ bool) ([]T, T) {
		for i, t := range src {
			v, slope := k.At(float64(t))
			if radial && t == 0 && (math.IsInf(slope, 0) || math.IsNaN(slope)) {
				slope = 0
			}
			value[i], spare[i] = T(v), T(slope)
		}
		return spare, 1
	}}
}

// FourierMap returns √(2/features)·cos.
func FourierMap[T simd.Float](features int) Map[T] {
	r, amplitude := simd.For[T](), T(math.Sqrt(2/float64(features)))
	return Map[T]{Apply: func(value, spare, src []T, sloped bool) ([]T, T) {
		if sloped {
			r.SinCos(value, spare, src, amplitude)
		} else {
			r.Cos(value, src, amplitude)
		}
		return spare, -1
	}}
}
