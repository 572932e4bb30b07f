package tabular

import (
	"context"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A machine predicts K(point, centres)·α + codes·slopes.
type machine struct {
	name string
	firstLayer
	ridge.Solution[float32]
	// judged holds its predictions for the judged rows, none of which has had a part in solving for its own.
	judged matrix
}

// problem returns the regression of a table's targets on what the layer makes of its rows.
func (f *fitting) problem(ctx context.Context, l firstLayer, t *table) ridge.Problem[float32] {
	const caution = 1.2 // the metric has fitted a little of the noise
	return ridge.Problem[float32]{
		Kernel: compute.MixtureKernel(l.Shape), Ridge: caution * l.Noise,
		Targets: f.targets.Band(0, t.len()), Weights: t.weights,
		Read: func(from, to int) (points, linear matrix, err error) { return f.read(ctx, l, t, from, to) },
	}
}

func (f *fitting) read(ctx context.Context, l firstLayer, t *table, from, to int) (points, linear matrix, err error) {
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
	all, driver := zeros(t.len(), m.Alpha.Cols), compute.NewPairs(compute.MixtureKernel(m.Shape), m.Centers, m.Centers)
	for from := 0; from < t.len(); from += chunk {
		points, linear, err := f.read(ctx, m.firstLayer, t, from, min(t.len(), from+chunk))
		if err != nil {
			return all, err
		}
		out := all.Band(from, points.Rows)
		driver.Source = &compute.Rows[float32]{Matrix: points}
		driver.Forward(&compute.Expansion[float32]{
			Out: compute.Planes[float32]{Data: out.Data, Channels: out.Cols, Positions: 1}, Weights: m.Alpha,
		}, false)
		gemm.Multiply(out, 1, linear.N(), m.Slopes.N(), 1)
	}
	return all, nil
}
