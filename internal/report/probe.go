package report

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A finding is what a layer makes of the sample.
type finding struct {
	layer
	width      int
	kernel     kernel.Kernel
	gram       *mat.Dense
	alignment  float64
	components [2]component
	// losses are, row by row, those of a probe on the layer's output; for the output layer, the model's own.
	losses []float64
}

// examine measures a layer's output. ideal is the Gram matrix that its own is aligned with.
func examine(ctx context.Context, m *model.Model, l layer, s *sample, ideal *mat.Dense) (finding, error) {
	output := dense.As(dense.Precision(s.x), s.x)
	if l.end > 0 {
		var err error
		if output, err = m.Represent(ctx, s.x, l.end); err != nil {
			return finding{}, err
		}
	}
	f := finding{layer: l, width: dense.RowSize(output), kernel: l.next, losses: s.modelLosses}
	x := mat.NewDense(s.rows, f.width, dense.Float64s(output))
	g := newGeometry(x)
	median := g.medianDistance()
	if f.kernel == nil {
		f.kernel = kernel.Gaussian{Sigma: median / 2}
	}
	f.gram = g.gram(f.kernel)
	f.alignment = metrics.Alignment(f.gram.RawMatrix().Data, ideal.RawMatrix().Data)
	var err error
	if f.components = principalComponents(x); l.end < len(m.Spec().Layers) {
		f.losses, err = probe(ctx, g, median, s)
	}
	return f, err
}

// probes run from local to nearly linear, for clean and for noisy labels. Bandwidths are in median distances.
// They are few, so that taking the best flatters it little.
var probes = []struct{ bandwidth, ridge float64 }{{0.2, 0.1}, {0.5, 0.01}, {0.5, 1}, {2, 0.001}}

// probe returns the losses of the best fresh kernel machine on a layer's output: what the layers above it could have had.
func probe(ctx context.Context, g geometry, median float64, s *sample) ([]float64, error) {
	var best []float64
	for _, p := range probes {
		if err := ctx.Err(); err != nil {
			return nil, errors.WithStack(err)
		}
		predicted, err := leaveOneOut(g.gram(kernel.Gaussian{Sigma: p.bandwidth * median}), p.ridge, s.targets)
		if err != nil {
			return nil, err
		}
		if losses := s.losses(predicted); best == nil || floats.Sum(losses) < floats.Sum(best) {
			best = losses
		}
	}
	return best, nil
}

// leaveOneOut returns what kernel ridge regression about the mean predicts for each row when it is fitted to all the others.
func leaveOneOut(gram *mat.Dense, ridge float64, targets *mat.Dense) (*mat.Dense, error) {
	var cholesky linalg.Cholesky[float64]
	if err := cholesky.FactorCopy(view(gram), ridge); err != nil {
		return nil, errors.Wrap(err, "the probe")
	}
	residuals := mat.DenseCopyOf(targets)
	centre(residuals)
	cholesky.LeaveOneOut(view(residuals), view(residuals), view(residuals))
	residuals.Sub(targets, residuals)
	return residuals, nil
}
