package tabular

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// directions returns, one to a row, combinations of the plain codes along which the targets change, each as long as
// it matters. It is the recursive feature machine of Radhakrishnan et al.: a Laplacian kernel is fitted, its metric is
// replaced by the mean outer product of the fit's gradients, and so on for a few rounds.
func (f *fitting) directions(ctx context.Context, l lesson, rng *rand.Rand) (matrix, error) {
	const rounds, rows, most = 2, 2000, 32
	sample := l.codes.Band(0, min(rows, l.codes.Rows))
	var plain []int
	for j, c := range f.coding.codes {
		if c.plain {
			plain = append(plain, j)
		}
	}
	features := zeros(sample.Rows, len(plain))
	for row := range features.Rows {
		for i, j := range plain {
			features.Row(row)[i] = sample.Row(row)[j] * float32(f.coding.codes[j].gain)
		}
	}
	var root matrix // of the metric on the features
	for round := range rounds {
		points := features
		if round > 0 {
			points = compute.Product(features.N(), root.T())
		}
		gradients, err := f.gradients(ctx, l, points, rng)
		if err != nil {
			return root, err
		}
		if round > 0 {
			gradients = compute.Product(gradients.N(), root.N())
		}
		var squares []float64
		if root, squares = linalg.Principal(gradients, most, 6, rng); !(squares[0] > 0) {
			break // the targets are constant
		}
		for i, square := range squares {
			simd.For[float32]().Affine(root.Row(i), root.Row(i), 0, float32(math.Sqrt(square/squares[0])), 0)
		}
	}
	directions := zeros(root.Rows, sample.Cols)
	for row := range root.Rows {
		for i, j := range plain {
			directions.Row(row)[j] = root.Row(row)[i] * float32(f.coding.codes[j].gain)
		}
	}
	return directions, nil
}

// gradients fits a Laplacian kernel to the first rows, and returns its gradients at each.
// With several outputs they are those of random combinations, which have the same outer products on average.
func (f *fitting) gradients(ctx context.Context, l lesson, points matrix, rng *rand.Rand) (matrix, error) {
	n, outputs := points.Rows, l.targets.Cols
	median, err := kernel.MedianDistance(points.Band(0, min(n, 300)).Data, points.Cols)
	if err != nil {
		median = 1 // the points coincide
	}
	problem := ridge.Problem[float32]{
		Kernel: kernel.Laplacian{Sigma: 3 * median}, Ridge: 0.05,
		Targets: l.targets.Band(0, n), Weights: l.weights[:n],
		Read: func(int, int) (matrix, matrix, error) { return points, matrix{Rows: n}, errors.WithStack(ctx.Err()) },
	}
	solution, _, err := problem.Exact(&f.cholesky)
	if err != nil {
		return matrix{}, err
	}
	draws := min(outputs, 4)
	signs, gradients := zeros(n, outputs), zeros(draws*n, points.Cols)
	driver, head := compute.NewPairs(problem.Kernel, points, points), compute.Expand(signs, solution.Alpha)
	driver.Forward(head, true)
	for draw := range draws {
		for at := range signs.Data {
			signs.Data[at] = float32(2*rng.IntN(2) - 1)
		}
		driver.Backward(head, compute.Grads[float32]{Rows: gradients.Band(draw*n, n).Data})
	}
	return gradients, nil
}
