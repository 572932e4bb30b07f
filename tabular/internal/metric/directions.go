package metric

import (
	"context"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/kernel"
)

// directions returns, one to a row, combinations of the plain codes along which the targets change, each as long as
// it matters. It is the recursive feature machine of Radhakrishnan et al.: a Laplacian kernel is fitted, its metric is
// replaced by the mean outer product of the fit's gradients, and so on for a few rounds.
func (s Sample) directions(ctx context.Context) (matrix, error) {
	const rounds, rows, most = 2, 1200, 32
	sample := s.Codes.Band(0, min(rows, s.Codes.Rows))
	var plain []int
	for j, c := range s.Coding.Codes {
		if c.Plain {
			plain = append(plain, j)
		}
	}
	features := zeros(sample.Rows, len(plain))
	for row := range features.Rows {
		for i, j := range plain {
			features.Row(row)[i] = sample.Row(row)[j] * float32(s.Coding.Codes[j].Gain)
		}
	}
	var root matrix // of the metric on the features
	for round := range rounds {
		points := features
		if round > 0 {
			points = compute.Product(features.N(), root.T())
		}
		fit, err := s.laplacianFit(ctx, points)
		if err != nil {
			return root, err
		}
		gradients := s.gradients(fit)
		if round > 0 {
			gradients = compute.Product(gradients.N(), root.N())
		}
		var squares []float64
		if root, squares = linalg.Principal(gradients, most, powerIterations, s.Rand); !(squares[0] > 0) {
			break // the targets are constant
		}
		for i, square := range squares {
			root.Band(i, 1).Scale(float32(math.Sqrt(square / squares[0])))
		}
	}
	directions := zeros(root.Rows, sample.Cols)
	for row := range root.Rows {
		for i, j := range plain {
			directions.Row(row)[j] = root.Row(row)[i] * float32(s.Coding.Codes[j].Gain)
		}
	}
	return directions, nil
}

// laplacianFit fits a Laplacian kernel to the points of the first rows.
func (s Sample) laplacianFit(ctx context.Context, points matrix) (linalg.Machine[float32], error) {
	n := points.Rows
	median, err := kernel.MedianDistance(points.Band(0, min(n, 300)).Data, points.Cols)
	if err != nil {
		median = 1 // the points coincide
	}
	problem := ridge.Problem[float32]{
		Kernel: kernel.Laplacian{Sigma: 3 * median}, Ridge: 0.05,
		Targets: s.Targets.Band(0, n), Weights: s.Weights[:n],
		Read: func(int, int) (matrix, error) { return points, errors.WithStack(ctx.Err()) },
	}
	alpha, _, err := problem.Exact(s.Cholesky)
	return linalg.Machine[float32]{Kernel: problem.Kernel, Centers: points, Alpha: alpha}, err
}

// gradients returns those of a fit at each of its centres.
// With several outputs they are those of random combinations, which have the same outer products on average.
func (s Sample) gradients(fit linalg.Machine[float32]) matrix {
	points, n, outputs := fit.Centers, fit.Centers.Rows, fit.Alpha.Cols
	draws := min(outputs, 4)
	signs, gradients := zeros(n, outputs), zeros(draws*n, points.Cols)
	_, backward := fit.At(points)
	for draw := range draws {
		for at := range signs.Data {
			signs.Data[at] = float32(2*s.Rand.IntN(2) - 1)
		}
		backward(signs.Data, gradients.Band(draw*n, n).Data)
	}
	return gradients
}
