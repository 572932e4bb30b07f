package tabular

import (
	"context"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// A machine predicts K(point, centres)·α + codes·slopes.
type machine struct {
	name string
	metric.Layer
	ridge.Solution[float32]
	// predicted holds its predictions for the scored rows, none of which has had a part in solving for its own.
	predicted matrix
}

// problem returns the regression of a table's targets on what the layer makes of its rows.
func (f *fitting) problem(ctx context.Context, l metric.Layer, t *table) ridge.Problem[float32] {
	const caution = 1.2 // the metric has fitted a little of the noise
	return ridge.Problem[float32]{
		Kernel: compute.MixtureKernel(l.Shape), Ridge: caution * l.Noise,
		Targets: f.targets.Select(t.at), Weights: t.Weights, Groups: dense.Members(t.groups), Shared: l.Shared,
		Read: func(from, to int) (points, linear matrix, err error) { return f.read(ctx, l, t, from, to) },
	}
}

func (f *fitting) read(ctx context.Context, l metric.Layer, t *table, from, to int) (points, linear matrix, err error) {
	codes, err := t.codes(ctx, f.coding, from, to)
	points = compute.Product(codes.N(), l.Projection.T())
	for i := range codes.Rows {
		simd.Multiply(codes.Row(i), codes.Row(i), l.Linear)
	}
	return points, codes, err
}

// predict returns the machine's predictions for a table.
func (f *fitting) predict(ctx context.Context, m *machine, t *table) (matrix, error) {
	const chunk = 1024
	var gemm compute.Gemm[float32]
	all := zeros(t.Len(), m.Alpha.Cols)
	driver := compute.NewPairs(compute.MixtureKernel(m.Shape), m.Centers, m.Centers)
	for from := 0; from < t.Len(); from += chunk {
		points, linear, err := f.read(ctx, m.Layer, t, from, min(t.Len(), from+chunk))
		if err != nil {
			return all, err
		}
		out := all.Band(from, points.Rows)
		driver.Source = &compute.Rows[float32]{Matrix: points}
		driver.Forward(compute.Expand(out, m.Alpha), false)
		gemm.Multiply(out, 1, linear.N(), m.Slopes.N(), 1)
	}
	return all, nil
}
