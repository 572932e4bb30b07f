package objective

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// CenteredAlignment returns the centred kernel-target alignment of some outputs, from 0 to 1, on a sample of rows.
// The kernel is a Gaussian whose σ is half their median distance.
func CenteredAlignment(ctx context.Context, data *rows.Data, outputs *rows.Source) (float64, error) {
	const mostRows = 1000
	sample := data.Resample(data.Training)
	sample = sample[:min(len(sample), mostRows)]
	if labels := data.Select(sample).Labels; len(slices.Compact(slices.Sorted(slices.Values(labels)))) == len(sample) {
		return 0, errors.New("no two rows share a class, so nothing shows whether the body gathers one: label more rows")
	}
	hidden, err := outputs.Gather(ctx, sample)
	if err != nil {
		return 0, err
	}
	if dense.FirstNonFinite(hidden) >= 0 {
		return 0, errors.New("the body overflows on these rows, which lie far outside its training data")
	}
	points := dense.Float64s(hidden)
	distance, _ := kernel.MedianDistance(points, dense.RowSize(hidden))
	if distance == 0 {
		return 0, nil // it tells no rows apart
	}
	gram := centeredGram(kernel.Gaussian{Sigma: distance / 2}, points, len(sample))
	ideal := centeredGram(IdealKernel(data.Task, 1), data.Encoded(sample), len(sample))
	return min(1, max(0, metrics.Alignment(gram, ideal))), nil
}

// centeredGram returns the Gram matrix of n points once their mean in the kernel's space is taken away.
// Uncentred, a body that makes all rows look alike would score well wherever one class is common.
func centeredGram(k kernel.Kernel, points []float64, n int) []float64 {
	x := simd.Dense(points, n, len(points)/n)
	gram, means := compute.Gram(k, x, x), make([]float64, n)
	for i := range means {
		means[i] = stat.Mean(gram.Row(i), nil)
	}
	overall := stat.Mean(means, nil)
	for i, mean := range means {
		floats.Sub(gram.Row(i), means)
		floats.AddConst(overall-mean, gram.Row(i))
	}
	return gram.Data
}
