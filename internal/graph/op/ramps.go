package op

import (
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Ramps is elementwise.Ramps. Only x has a gradient.
func Ramps(x, source, low, high *gorgonia.Node) (*gorgonia.Node, error) {
	rows := x.Shape()[0]
	return define("Ramps", rows, newRamps[float32], newRamps[float64]).
		with(traits{targets: 3}).apply(tensor.Shape{rows, source.Shape()[0]}, x, source, low, high)
}

type ramps[T simd.Float] struct{ rows int }

func newRamps[T simd.Float](rows int) function[T] { return ramps[T]{rows} }

func (ramps[T]) of(in [][]T) elementwise.Ramps[T] {
	return elementwise.Ramps[T]{Source: in[1], Low: in[2], High: in[3]}
}

func (r ramps[T]) forward(_ pass, in [][]T, out []T) {
	r.of(in).Forward(rowsOf(out, r.rows), rowsOf(in[0], r.rows))
}

func (r ramps[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if grads[0] != nil {
		r.of(in).Backward(rowsOf(grads[0], r.rows), rowsOf(in[0], r.rows), rowsOf(upstream, r.rows))
	}
}
