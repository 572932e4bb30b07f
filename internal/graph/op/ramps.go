package op

import (
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Ramps is elementwise.Ramps. Only x has a gradient.
func Ramps(x, source, low, high *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindRamps, none{}, newRamps[float32], newRamps[float64]).
		with(traits{targets: 3}).apply(tensor.Shape{x.Shape()[0], source.Shape()[0]}, x, source, low, high)
}

func newRamps[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	n := shapes[0][0]
	ramps := func(in [][]T) elementwise.Ramps[T] {
		return elementwise.Ramps[T]{Source: in[1], Low: in[2], High: in[3]}
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) { ramps(in).Forward(rowsOf(out, n), rowsOf(in[0], n)) },
		func(in [][]T, upstream []T, grads [][]T) {
			ramps(in).Backward(rowsOf(grads[0], n), rowsOf(in[0], n), rowsOf(upstream, n))
		},
	}
}

// Lookup is elementwise.Lookup. Its gradient is zero.
func Lookup(x, source, low, high, values *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindLookup, none{}, newLookup[float32], newLookup[float64]).
		with(traits{targets: 4}).apply(tensor.Shape{x.Shape()[0], values.Shape()[1]}, x, source, low, high, values)
}

func newLookup[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	n := shapes[0][0]
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			elementwise.Lookup(rowsOf(out, n), rowsOf(in[0], n), elementwise.Ramps[T]{Source: in[1], Low: in[2], High: in[3]}, rowsOf(in[4], len(in[1])))
		},
		func(_ [][]T, _ []T, grads [][]T) { clear(grads[0]) },
	}
}
