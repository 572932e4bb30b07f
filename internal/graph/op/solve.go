package op

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

type leaveOneOutSettings struct {
	kernel keyedKernel
	ridge  float64
}

// LeaveOneOut returns the leave-one-out residuals of kernel ridge regression under a fused kernel.
func LeaveOneOut(k kernel.Kernel, x, targets *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	s := leaveOneOutSettings{keyed(k), ridge}
	return define("LeaveOneOut", s, newLeaveOneOut[float32], newLeaveOneOut[float64]).with(traits{final: true}).apply(targets.Shape(), x, targets)
}

func newLeaveOneOut[T simd.Float](shapes []tensor.Shape, s leaveOneOutSettings) function[T] {
	n, driver, cholesky := shapes[0][0], newDriver[T](s.kernel), &linalg.Cholesky[T]{}
	return function[T]{forward: func(_ pass, in [][]T, out []T) {
		pairWithItself(&driver, rowsOf(in[0], n))
		err := cholesky.Factor(n, func(gram simd.Matrix[T]) error {
			driver.Forward(compute.IntoLower(gram), false)
			linalg.AddRidge(gram, T(s.ridge))
			return nil
		})
		if err != nil {
			panic(failure{errors.Wrapf(err, "at a ridge of %v (raise the ridge)", s.ridge)})
		}
		cholesky.LeaveOneOut(rowsOf(out, n), rowsOf(out, n), rowsOf(in[1], n))
	}}
}

// Explained returns a column of b·(gram + ridge·I)⁻¹·bᵀ for each row b of cross. What precedes it must keep gram symmetric.
func Explained(cross, gram *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	return define(KindExplained, ridge, newExplained[float32], newExplained[float64]).
		with(traits{form: Form{Kind: KindExplained, Numbers: []float64{ridge}}}).apply(tensor.Shape{cross.Shape()[0], 1}, cross, gram)
}

// Whitening returns L⁻ᵀ, where L·Lᵀ = gram + ridge·I. It factors in float64.
func Whitening[T simd.Float](gram simd.Matrix[T], ridge float64) (simd.Matrix[T], error) {
	var cholesky linalg.Cholesky[float64]
	if err := cholesky.FactorCopy(simd.CopyAs[float64](gram), ridge); err != nil {
		return gram, errors.Wrapf(err, "at a ridge of %v (raise the ridge)", ridge)
	}
	return simd.CopyAs[T](cholesky.Whitening()), nil
}

func newExplained[T simd.Float](shapes []tensor.Shape, ridge float64) function[T] {
	r, gemm, n, m := simd.For[T](), &compute.Gemm[T]{}, shapes[0][0], shapes[0][1]
	whitened := simd.Zeros[T](n, m)
	var whitening simd.Matrix[T]
	var factored, solved, weighed []T
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			if !slices.Equal(factored, in[1]) { // fixed centres are factored once
				var err error
				if whitening, err = Whitening(rowsOf(in[1], m), ridge); err != nil {
					factored = nil
					panic(failure{err})
				}
				factored = append(factored[:0], in[1]...)
			}
			gemm.MultiplyTriangles(whitened, 1, rowsOf(in[0], n).N(), whitening.N(), 0, compute.Triangles{B: compute.Upper})
			for i := range out {
				out[i] = r.Dot(whitened.Row(i), whitened.Row(i))
			}
		},
		func(_ [][]T, upstream []T, grads [][]T) {
			s, w := simd.Reuse(&solved, n, m), simd.Reuse(&weighed, n, m)
			gemm.MultiplyTriangles(s, 1, whitened.N(), whitening.T(), 0, compute.Triangles{B: compute.Lower})
			for i, up := range upstream {
				r.Affine(w.Row(i), s.Row(i), 0, 2*up, 0)
			}
			if copy(grads[0], w.Data); grads[1] != nil {
				gemm.Multiply(rowsOf(grads[1], m), -0.5, s.T(), w.N(), 0)
			}
		},
	}
}
