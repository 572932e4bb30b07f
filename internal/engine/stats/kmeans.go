package stats

import (
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// KMeans returns k centres for the rows of points, by a k-means++ start and a few of Lloyd's rounds.
// Where the rows run out, the remaining centres are jittered copies, so that training can tell them apart.
func KMeans(points simd.Matrix[float64], k int, rng *rand.Rand) []float64 {
	const rounds, jitter = 8, 0.1
	r := simd.For[float64]()
	rows, origin := simd.Zeros[float64](points.Rows, points.Cols), make([]float64, points.Cols)
	compute.ChooseOrigin(origin, points)
	for i := range rows.Rows {
		r.Combine(rows.Row(i), 1, points.Row(i), -1, origin)
	}

	centers := simd.Zeros[float64](k, rows.Cols)
	distinct := spreadSeeds(centers, rows, rng)
	for range rounds {
		lloyd(centers.Band(0, distinct), rows)
	}
	for i := distinct; i < k; i++ {
		r.Combine(centers.Row(i), 1-jitter, centers.Row(i%distinct), jitter*(0.5+rng.Float64()), rows.Row(rng.IntN(rows.Rows)))
	}
	for i := range k {
		simd.Accumulate(centers.Row(i), origin)
	}
	return centers.Data
}

// spreadSeeds picks rows with probability proportional to their squared distance from
// those already picked. It returns how many distinct ones it found.
func spreadSeeds(centers, rows simd.Matrix[float64], rng *rand.Rand) int {
	r := simd.For[float64]()
	nearest, cumulative := make([]float64, rows.Rows), make([]float64, rows.Rows)
	pick := rng.IntN(rows.Rows)
	for c := range centers.Rows {
		copy(centers.Row(c), rows.Row(pick))
		parallel.Spans(rows.Rows, 16*rows.Cols, func(from, to int) {
			difference := make([]float64, rows.Cols)
			for i := from; i < to; i++ {
				r.Combine(difference, 1, rows.Row(i), -1, centers.Row(c))
				if r2 := r.Dot(difference, difference); c == 0 || r2 < nearest[i] {
					nearest[i] = r2
				}
			}
		})
		var total float64
		for i, r2 := range nearest {
			total += r2
			cumulative[i] = total
		}
		if !(total > 0) {
			return c + 1
		}
		pick, _ = slices.BinarySearch(cumulative, (1-rng.Float64())*total)
	}
	return centers.Rows
}

// lloyd moves each centre to the mean of the rows nearest to it.
func lloyd(centers, rows simd.Matrix[float64]) {
	const band = 512
	r := simd.For[float64]()
	halfNorms, counts := make([]float64, centers.Rows), make([]float64, centers.Rows)
	for c := range halfNorms {
		halfNorms[c] = r.Dot(centers.Row(c), centers.Row(c)) / 2
	}
	sums := simd.Dense(make([]float64, len(centers.Data)), centers.Rows, centers.Cols)
	var gemm compute.Gemm[float64]
	var buffer []float64
	nearest := make([]int, min(band, rows.Rows))
	for first := 0; first < rows.Rows; first += band {
		some := rows.Band(first, min(band, rows.Rows-first))
		dots := simd.Reuse(&buffer, some.Rows, centers.Rows)
		gemm.Multiply(dots, 1, some.N(), centers.T(), 0)
		parallel.Spans(some.Rows, parallel.ElementCost*centers.Rows, func(from, to int) {
			for i := from; i < to; i++ {
				closeness := dots.Row(i)
				r.Combine(closeness, 1, closeness, -1, halfNorms)
				_, closest := simd.Extremes(closeness)
				nearest[i] = max(0, slices.Index(closeness, closest))
			}
		})
		for i, best := range nearest[:some.Rows] {
			simd.Accumulate(sums.Row(best), some.Row(i))
			counts[best]++
		}
	}
	for c, count := range counts {
		if count > 0 {
			r.Combine(centers.Row(c), 1/count, sums.Row(c), 0, sums.Row(c))
		}
	}
}
