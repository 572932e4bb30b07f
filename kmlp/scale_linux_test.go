package kmlp_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
)

// blobs returns rows of 32 features from a hundred overlapping clusters, ten to a class.
func blobs(rows int, seed uint64) *dataset.Set {
	const features, clusters = 32, 100
	rng, means := rand.New(rand.NewPCG(0, 0)), make([]float64, clusters*features)
	for i := range means {
		means[i] = 0.7 * rng.NormFloat64()
	}
	rng, x, labels := rand.New(rand.NewPCG(seed, 1)), make([]float32, 0, rows*features), make([]int, rows)
	for i := range labels {
		cluster := rng.IntN(clusters)
		labels[i] = cluster % 10
		for _, mean := range means[cluster*features:][:features] {
			x = append(x, float32(mean+rng.NormFloat64()))
		}
	}
	return &dataset.Set{X: dense.Of(x, rows, features), Labels: labels}
}

// BenchmarkScale trains with default settings in 2 GiB.
func BenchmarkScale(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			data, test := blobs(rows, 1), blobs(10000, 2)
			var wrong float64
			for b.Loop() {
				m, err := kmlp.Fit(b.Context(), data, kmlp.Config{Options: layerwise.Options{Memory: 2 << 30}})
				testkit.Must(b, err)
				wrong = toy.Error(b, m, test)
			}
			testkit.ReportPeakMemory(b)
			b.ReportMetric(100*wrong, "%error")
		})
	}
}
