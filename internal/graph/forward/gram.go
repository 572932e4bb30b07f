package forward

import (
	"context"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// Gram returns the function that evaluates a kernel in float64. One that is not fused goes through a graph.
func Gram(ctx context.Context, k kernel.Kernel) linalg.GramFunc {
	if kernel.Fused(k) {
		return linalg.FusedGram(k)
	}
	units := &nodes.Units{Kernel: nodes.Clone(k)}
	for _, t := range nodes.Tensors(units) {
		*t = dense.As(tensor.Float64, *t)
	}
	return func(x, y simd.Matrix[float64]) (simd.Matrix[float64], error) {
		units.Centers = dense.Of(y.Data, y.Rows, y.Cols)
		gram := dense.Zeros(tensor.Float64, x.Rows, y.Rows)
		network, err := New([]nodes.Layer{units}, tensor.Float64, []int{x.Cols})
		if err == nil {
			err = network.Run(ctx, gram.Raw, dense.Of(x.Data, x.Rows, x.Cols).Raw)
		}
		return dense.Matrix[float64](gram), err
	}
}
