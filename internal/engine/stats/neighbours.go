package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Neighbours splits the rows of points into count sets, of nearly one size, whose rows lie close together.
func Neighbours(points simd.Matrix[float32], count int) [][]int {
	return neighbours(points, dense.Indices(points.Rows), count)
}

// neighbours halves the rows along their widest axis, until they are few enough to compare each with each.
func neighbours(all simd.Matrix[float32], rows []int, count int) [][]int {
	const mostCompared = 1536
	switch count {
	case 0:
		return nil
	case 1:
		return [][]int{rows}
	case len(rows):
		return slices.Collect(slices.Chunk(rows, 1))
	}
	points := centred(all.Select(rows))
	if len(rows) <= mostCompared {
		sets := gather(points, count)
		for i, set := range sets {
			sets[i] = dense.Pick(rows, set)
		}
		return sets
	}
	rows = dense.Pick(rows, dense.GreatestFirst(alongWidestAxis(points)))
	half := len(rows) * (count / 2) / count
	return append(neighbours(all, rows[:half], count/2), neighbours(all, rows[half:], count-count/2)...)
}

// centred moves points, in place, to where products keep the digits of their distances.
func centred(points simd.Matrix[float32]) simd.Matrix[float32] {
	origin := make([]float32, points.Cols)
	compute.ChooseOrigin(origin, points)
	for i := range points.Rows {
		simd.For[float32]().Combine(points.Row(i), 1, points.Row(i), -1, origin)
	}
	return points
}

// alongWidestAxis returns each point's place on the first principal axis, which it finds by power iteration.
func alongWidestAxis(points simd.Matrix[float32]) []float64 {
	const iterations = 6
	r, axis, places := simd.For[float32](), slices.Clone(points.Row(0)), make([]float64, points.Rows)
	for range iterations {
		var mean, spread float64
		for i := range places {
			places[i] = float64(r.Dot(points.Row(i), axis))
			mean += places[i] / float64(len(places))
		}
		for _, place := range places {
			spread += math.Abs(place - mean)
		}
		clear(axis)
		for i, place := range places {
			r.Combine(axis, 1, axis, float32((place-mean)/cmp.Or(spread, 1)), points.Row(i))
		}
	}
	return places
}

// gather lets each free row take its nearest free ones. The loneliest go first, or they would be left with rows from all over.
func gather(points simd.Matrix[float32], count int) (sets [][]int) {
	distances, loneliness := squaredDistances(points, points), make([]float64, points.Rows)
	for i := range loneliness {
		row := distances.Row(i)
		row[i] = math.MaxFloat32
		nearest, _ := simd.Extremes(row)
		loneliness[i], row[i] = float64(nearest), -math.MaxFloat32
	}
	free := dense.GreatestFirst(loneliness)
	for ; count > 0; count-- {
		var set []int
		set, free = takeNearest(distances.Row(free[0]), free, len(free)/count)
		sets = append(sets, set)
	}
	return sets
}

// takeNearest takes some of the free rows, which it changes in place.
func takeNearest(distances []float32, free []int, count int) (taken, rest []int) {
	for range count {
		best := 0
		for at, row := range free {
			if distances[row] < distances[free[best]] {
				best = at
			}
		}
		taken = append(taken, free[best])
		free = slices.Delete(free, best, best+1)
	}
	return taken, free
}

func squaredDistances(a, b simd.Matrix[float32]) simd.Matrix[float32] {
	r, distances, norms := simd.For[float32](), compute.Product(a.N(), b.T()), make([]float32, b.Rows)
	parallel.Each(b.Rows, 16*b.Cols, func(j int) { norms[j] = r.Dot(b.Row(j), b.Row(j)) })
	parallel.Each(a.Rows, 16*(a.Cols+b.Rows), func(i int) {
		r.Affine(distances.Row(i), distances.Row(i), 0, -2, r.Dot(a.Row(i), a.Row(i)))
		simd.Accumulate(distances.Row(i), norms)
	})
	return distances
}

// Cells shares out the rows of points among some seeds. The first free row becomes a seed, and takes its nearest until it has
// the least that it must. Once there are enough seeds, every other row goes to its nearest.
func Cells(points simd.Matrix[float32], seeds, least int) (cells [][]int) {
	const band = 64
	points = centred(simd.CopyAs[float32](points))
	free, closest, owners := dense.Indices(points.Rows), slices.Repeat([]float32{math.MaxFloat32}, points.Rows), make([]int, points.Rows)
	for len(cells) < seeds {
		next := slices.Clone(free[:min(band, seeds-len(cells))])
		distances := squaredDistances(points.Select(next), points)
		for i, seed := range next {
			if free[0] != seed {
				continue // an earlier seed has taken it
			}
			var cell []int
			cell, free = takeNearest(distances.Row(i), free[1:], least-1)
			for _, row := range free {
				if distance := distances.Row(i)[row]; distance < closest[row] {
					closest[row], owners[row] = distance, len(cells)
				}
			}
			cells = append(cells, append(cell, seed))
		}
	}
	for _, row := range free {
		cells[owners[row]] = append(cells[owners[row]], row)
	}
	return cells
}

// Matchings pairs off some points with their nearest, several times over, and never makes the same pair twice.
func Matchings(points simd.Matrix[float32], times int, rng *rand.Rand) (matchings [][][2]int) {
	points = centred(simd.CopyAs[float32](points))
	distances := squaredDistances(points, points)
	for range times {
		var pairs [][2]int
		for free := rng.Perm(points.Rows); len(free) > 1; {
			var nearest []int
			a := free[0]
			nearest, free = takeNearest(distances.Row(a), free[1:], 1)
			if b := nearest[0]; distances.Row(a)[b] < math.MaxFloat32 {
				pairs, distances.Row(a)[b], distances.Row(b)[a] = append(pairs, [2]int{a, b}), math.MaxFloat32, math.MaxFloat32
			}
		}
		if pairs != nil {
			matchings = append(matchings, pairs)
		}
	}
	return matchings
}
