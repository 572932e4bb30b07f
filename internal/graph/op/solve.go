package op

import (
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
			driver.Forward(compute.Into(gram), false)
			linalg.AddRidge(gram, T(s.ridge))
			return nil
		})
		if err != nil {
			panic(failure{errors.Wrapf(err, "at a ridge of %v (raise the ridge)", s.ridge)})
		}
		cholesky.LeaveOneOut(rowsOf(out, n), rowsOf(out, n), rowsOf(in[1], n))
	}}
}
