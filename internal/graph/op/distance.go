package op

import (
	"github.com/mercer/mercer/internal/engine/mixture"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Distance returns a column of each row's distance from a mixture. It has no gradient.
func Distance(x *gorgonia.Node, m *mixture.Mixture) (*gorgonia.Node, error) {
	return define("Distance", m, newDistance[float32], newDistance[float64]).with(traits{final: true}).apply(tensor.Shape{x.Shape()[0], 1}, x)
}

func newDistance[T simd.Float](_ []tensor.Shape, m *mixture.Mixture) function[T] {
	meter := mixture.NewMeter[T](m)
	return function[T]{forward: func(_ pass, in [][]T, out []T) { meter.Distances(out, rowsOf(in[0], len(out))) }}
}
