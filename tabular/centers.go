package tabular

import (
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/plan/recipe"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
)

// A pool is some rows of the data, split into sets whose means are centres.
//
// A row is in one set of one pool, whatever machines and regimes use it, since means that overlapped could be solved for their rows.
// Where a third of the rows are too few centres, further levels hold the midpoints of neighbouring means, which tell nothing new.
// Each level becomes a kernel machine of its own, in which no row is in two centres.
type pool struct {
	sets   [][]int
	codes  matrix // of the means
	levels []int  // the first set of each
}

// cacheShare is the part of the budget that a kernel matrix may be kept in: a third.
const cacheShare = 3

// mostCenters returns how many centres a metric may have: no more than the rows, or than time and memory allow.
func (r *run) mostCenters() int {
	const fewest, valueBytes, squareShare = 500, 4, 16 // of the budget, for each of a solve's square matrices
	most, values := 3000, float64(r.budget/valueBytes)
	if r.options.Exact {
		most *= 2
	}
	cached := values / cacheShare / float64(r.all.Len()) // beyond those, each step would compute the kernel twice
	return min(r.all.Len(), max(fewest, min(most, int(cached), int(math.Sqrt(values/squareShare)))))
}

// poolFor returns the machine's pool. While there are rows to spare it gets its own, whose sets are close under its metric.
func (r *run) poolFor(ctx context.Context, m *machine) (p pool, err error) {
	const mostLevels, mostRows = 4, 8 // of midpoints; of a set
	n, crowd := len(r.candidates), recipe.Crowd(r.options)
	count := min(r.mostCenters(), n/crowd)
	pools := n / (crowd * count)
	size, levels := min(n/pools, mostRows*count), min(mostLevels, simd.CeilDiv(2*(r.mostCenters()-count), count))
	if r.options.Exact {
		size, levels = count, 0
	}
	if r.machines++; len(r.pools) == pools {
		return r.pools[(r.machines-1)%pools], nil
	}
	rows := r.candidates[len(r.pools)*size:][:size]
	codes, err := r.coding.OfRows(ctx, r.all.x, rows)
	if err != nil {
		return p, err
	}
	points, rng := m.radial(codes), random.New(r.options.Seed, random.Centers)
	sets := stats.Neighbours(points, count)
	random.Shuffle(sets, rng)
	p.levels = []int{0}
	if levels > 0 {
		means := dense.Matrix[float32](dense.Means(dense.Of(points.Data, points.Rows, points.Cols), sets))
		for _, pairs := range stats.Matchings(means, levels, rng) {
			p.levels = append(p.levels, len(sets))
			for _, pair := range pairs {
				sets = append(sets, slices.Concat(sets[pair[0]], sets[pair[1]]))
			}
		}
	}
	for _, set := range sets[:min(len(sets), r.mostCenters())] {
		p.sets = append(p.sets, dense.Pick(rows, set))
	}
	p.codes, err = r.coding.OfMeans(ctx, r.all.x, p.sets)
	r.pools = append(r.pools, p)
	return p, err
}
