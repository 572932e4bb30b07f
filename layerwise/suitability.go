package layerwise

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// Score says how well the body suits a task, from 0 to 1, and trains nothing. Among bodies scored on the same data,
// the highest is likely to have the lowest error after [Body.Transfer]. Scores on different data cannot be compared.
//
// The score is the alignment of the Gram matrix of the body's outputs with the ideal one, both centred, on a fixed sample
// of at most 1000 rows. The kernel is a Gaussian whose σ is half the median distance, so the outputs' scale does not count.
func (b Body) Score(ctx context.Context, data *dataset.Set) (_ float64, err error) {
	const mostRows = 1000
	defer func() { err = errors.Wrap(err, "layerwise.Body.Score") }()
	spec, err := b.spec()
	if err != nil {
		return 0, err
	}
	stack, err := newStackFor(spec, data, Options{Holdout: -1})
	if err != nil {
		return 0, err
	}
	defer stack.Close()
	s := stack.session
	rows := s.inProportion(s.training)
	rows = rows[:min(len(rows), mostRows)]
	ideal, err := s.idealMatrix(ctx, rows)
	if err != nil {
		return 0, err
	}
	network, err := forward.Frozen(spec.Layers, spec.Dtype, spec.Shape)
	if err != nil {
		return 0, err
	}
	hidden, err := through(network, s.input).sample(ctx, rows)
	if err != nil {
		return 0, err
	}
	if dense.FirstNonFinite(hidden) >= 0 {
		return 0, errors.New("the body overflows on these rows, which lie far outside its training data")
	}
	distance, _ := kernel.MedianDistance(dense.Float64s(hidden), dense.RowSize(hidden))
	if distance == 0 {
		return 0, nil // it tells no rows apart
	}
	gram, err := centredGram(ctx, kernel.Gaussian{Sigma: distance / 2}, hidden)
	if err != nil {
		return 0, err
	}
	return min(1, max(0, cosine(gram, ideal))), nil
}

// idealMatrix returns the centred matrix that a hidden stage would be trained towards on some rows.
func (s *session) idealMatrix(ctx context.Context, rows []int) ([]float64, error) {
	targets := s.targetsOf(rows, func(int) float64 { return 1 })
	if s.classes == nil {
		return centredGram(ctx, kernel.Gaussian{Sigma: math.Sqrt(float64(s.outputs()))}, targets)
	}
	present := map[int]bool{}
	for _, row := range rows {
		present[s.labels[row]] = true
	}
	if len(present) == len(rows) {
		return nil, errors.New("no two rows share a class, so nothing shows whether the body gathers one: label more rows")
	}
	return centredGram(ctx, kernel.Linear{}, targets)
}

// centredGram returns the Gram matrix of some points once their mean in the kernel's space is taken away.
// Uncentred, a body that makes all rows look alike would score well wherever one class is common.
func centredGram(ctx context.Context, k kernel.Kernel, points *tensor.Dense) ([]float64, error) {
	n := dense.Len(points)
	x := simd.Dense(dense.Float64s(points), n, dense.RowSize(points))
	gram, err := gramFunc(ctx, k)(x, x)
	if err != nil {
		return nil, err
	}
	centred, means := make([]float64, 0, n*n), make([]float64, n)
	for i := range n {
		centred, means[i] = append(centred, gram.Row(i)...), floats.Sum(gram.Row(i))/float64(n)
	}
	overall := floats.Sum(means) / float64(n)
	for i, row := range slices.Collect(slices.Chunk(centred, n)) {
		floats.Sub(row, means)
		floats.AddConst(overall-means[i], row)
	}
	return centred, nil
}
