package linalg

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Machine is the function K(·, Centers)·Alpha.
type Machine[T simd.Float] struct {
	Kernel         kernel.Kernel
	Centers, Alpha simd.Matrix[T]
}

// At evaluates m at some points. The function that it also returns writes the gradient of the points, given that of the values.
func (m Machine[T]) At(points simd.Matrix[T]) (simd.Matrix[T], func(upstream, grad []T)) {
	values := simd.Zeros[T](points.Rows, m.Alpha.Cols)
	p, head := compute.NewPairs(m.Kernel, points, m.Centers), compute.Expand(values, m.Alpha)
	p.Forward(head, true)
	return values, func(upstream, grad []T) {
		head.Out.Data = upstream
		p.Backward(head, compute.Grads[T]{Rows: grad})
	}
}

// Reduce returns a machine on fewer centres that is near m in the kernel's space: Burges's reduced set. It moves the given
// centres by Adam, each coordinate by about rate at first, and solves for their weights exactly at every step. It ends early once stopped.
func (m Machine[T]) Reduce(centers simd.Matrix[T], rate float64, stopped func() bool) (best Machine[T], err error) {
	const steps, beta1, beta2 = 16, 0.7, 0.9
	size, most := len(centers.Data), math.Inf(-1)
	grad, mean, square := make([]T, size), make([]T, size), make([]T, size)
	for step := 0; ; step++ {
		small, explained, err := m.project(centers, grad)
		if err != nil {
			return best, err
		}
		if step == 0 || explained > most {
			best, most = small, explained
		}
		if step == steps || stopped() {
			return best, nil
		}
		unbias := math.Sqrt(1-math.Pow(beta2, float64(step+1))) / (1 - math.Pow(beta1, float64(step+1)))
		centers.Data = slices.Clone(centers.Data)
		elementwise.Adam(centers.Data, grad, mean, square,
			simd.Adam[T]{Beta1: beta1, Beta2: beta2, Step: T(-rate * unbias * (1 - float64(step)/steps)), Epsilon: 1e-12, Shrink: 1})
	}
}

// project returns the machine on some centres that is nearest to m. Their squared distance is ‖m‖² − explained,
// and grad is set to half its gradient in the centres.
func (m Machine[T]) project(centers simd.Matrix[T], grad []T) (small Machine[T], explained float64, err error) {
	target, targetGrad := m.At(centers)
	if small, err = interpolate(m.Kernel, centers, target); err != nil {
		return small, 0, err
	}
	r, pull := simd.For[T](), make([]T, len(grad))
	_, ownGrad := small.At(centers)
	ownGrad(small.Alpha.Data, grad)
	targetGrad(small.Alpha.Data, pull)
	r.Combine(grad, 1, grad, -1, pull)
	return small, float64(r.Dot(small.Alpha.Data, target.Data)), nil
}

// interpolate returns the machine that takes the given values at its centres, but for a small ridge.
func interpolate[T simd.Float](k kernel.Kernel, centers, values simd.Matrix[T]) (Machine[T], error) {
	points, alpha := simd.CopyAs[float64](centers), simd.CopyAs[float64](values)
	gram := compute.Gram(k, points, points)
	var cholesky Cholesky[float64]
	if err := cholesky.FactorCopy(gram, 1e-4*meanDiagonal(gram)); err != nil {
		return Machine[T]{}, errors.Wrapf(err, "under a %T", k)
	}
	cholesky.Solve(alpha, alpha)
	return Machine[T]{k, centers, simd.CopyAs[T](alpha)}, nil
}
