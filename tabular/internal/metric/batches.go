package metric

import (
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// drawBatch returns rows of points: some clusters of neighbours under the gains, and the rest at random.
// A random batch alone is too sparse to show the fine structure that all the rows together can resolve.
func drawBatch(points matrix, gains []float32, size int, rng *rand.Rand) []int {
	const neighbours = 32
	clusters := max(1, size/2/neighbours)
	order := rng.Perm(points.Rows)
	if points.Rows <= size {
		return order
	}
	seeds := zeros(clusters, points.Cols)
	for i := range clusters {
		copy(seeds.Row(i), points.Row(order[len(order)-1-i]))
	}
	// A point's squared distance from a seed is, but for the seed's own norm, ‖point‖² − 2·point·seed.
	r, squares := simd.For[float32](), make([]float32, len(gains))
	r.Multiply(squares, gains, gains)
	inner := compute.Product(points.N(), seeds.ScaledColumns(squares).T())
	distanceOf := zeros(clusters, points.Rows) // in the order that breaks ties
	parallel.Spans(points.Rows, (points.Cols+8*clusters)*parallel.ElementCost, func(from, to int) {
		scaled := make([]float32, len(gains))
		for at, row := range order[from:to] {
			r.Multiply(scaled, points.Row(row), squares)
			norm := r.Dot(scaled, points.Row(row))
			for seed, product := range inner.Row(row) {
				distanceOf.Row(seed)[from+at] = norm - 2*product
			}
		}
	})
	var batch []int
	taken := make([]bool, points.Rows)
	for seed := range clusters {
		var nearest []int
		var distances []float32
		for i, distance := range distanceOf.Row(seed) {
			row := order[i]
			if len(nearest) == neighbours && distance >= distances[neighbours-1] || taken[row] {
				continue
			}
			at, _ := slices.BinarySearch(distances, distance)
			kept := min(neighbours, len(nearest)+1)
			nearest, distances = slices.Insert(nearest, at, row)[:kept], slices.Insert(distances, at, distance)[:kept]
		}
		for _, row := range nearest {
			batch, taken[row] = append(batch, row), true
		}
	}
	return append(batch, slices.DeleteFunc(order, func(row int) bool { return taken[row] })...)[:size]
}

// firstOfEach keeps the first of the rows of each group, in place.
func firstOfEach(rows, groups []int) []int {
	seen := map[int]bool{}
	return slices.DeleteFunc(rows, func(row int) bool {
		repeat := seen[groups[row]]
		seen[groups[row]] = true
		return repeat
	})
}
