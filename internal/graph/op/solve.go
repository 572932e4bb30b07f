package op

import (
	"fmt"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

type leaveOneOutSettings struct {
	kernel keyedKernel
	rows   int
	ridge  float64
}

// LeaveOneOut returns what kernel ridge regression under a fused kernel misses each row's targets by, when fitted to the other rows.
func LeaveOneOut(k kernel.Kernel, x, targets *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	s := leaveOneOutSettings{keyed(k), x.Shape()[0], ridge}
	return define("LeaveOneOut", s, newLeaveOneOut[float32], newLeaveOneOut[float64]).with(traits{final: true}).apply(targets.Shape(), x, targets)
}

type leaveOneOut[T simd.Float] struct {
	leaveOneOutSettings
	driver   compute.Pairs[T]
	cholesky linalg.Cholesky[T]
}

func newLeaveOneOut[T simd.Float](s leaveOneOutSettings) function[T] {
	return &leaveOneOut[T]{leaveOneOutSettings: s, driver: newDriver[T](s.kernel)}
}

func (l *leaveOneOut[T]) forward(_ pass, in [][]T, out []T) {
	pairWithItself(&l.driver, rowsOf(in[0], l.rows))
	err := l.cholesky.Factor(l.rows, func(gram simd.Matrix[T]) error {
		l.driver.Forward(compute.Into(gram), false)
		linalg.AddRidge(gram, T(l.ridge))
		return nil
	})
	if err != nil {
		panic(failure{fmt.Errorf("%w, or raise the ridge of %v", err, l.ridge)})
	}
	l.cholesky.LeaveOneOut(rowsOf(out, l.rows), rowsOf(out, l.rows), rowsOf(in[1], l.rows))
}

func (*leaveOneOut[T]) backward([][]T, []T, [][]T) {} // the op is final
