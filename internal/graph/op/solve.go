package op

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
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

type leaveOneOut[T compute.Float] struct {
	leaveOneOutSettings
	driver   compute.Pairs[T]
	cholesky compute.Cholesky[T]
	diagonal []T
}

func newLeaveOneOut[T compute.Float](s leaveOneOutSettings) function[T] {
	return &leaveOneOut[T]{leaveOneOutSettings: s, driver: newDriver[T](s.kernel), diagonal: make([]T, s.rows)}
}

func (l *leaveOneOut[T]) forward(_ pass, in [][]T, out []T) {
	pairWithItself(&l.driver, rowsOf(in[0], l.rows))
	l.cholesky.Room(l.rows)
	l.driver.Forward(l.cholesky.Head(), false)
	if !l.cholesky.Factor(T(l.ridge)) {
		panic(failure{errors.Errorf("the kernel matrix plus a ridge of %v is not positive definite: raise the ridge", l.ridge)})
	}
	misses := rowsOf(out, l.rows)
	l.cholesky.Solve(misses, rowsOf(in[1], l.rows))
	l.cholesky.InverseDiagonal(l.diagonal)
	for i, entry := range l.diagonal {
		simd.For[T]().Affine(misses.Row(i), misses.Row(i), 0, 1/entry, 0)
	}
}

func (*leaveOneOut[T]) backward([][]T, []T, [][]T) {} // the op is final
