package coding

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer/mercer/internal/engine/simd"
)

// Key numbers the combination of a cell of a pair's first term with one of its second.
func (t *Term) Key(first, second int) int { return first*(t.Of[1].Count()+1) + second }

// Pair returns the term whose cells are the combinations of two others'. It has none if float32 could not number them.
func Pair(a, b *Term) *Term {
	t := &Term{Of: []*Term{a, b}, Cells: make([]int32, len(a.Cells))}
	for i := 0; i < len(t.Cells) && t.Key(a.Count()+1, 0) < 1<<23; i++ {
		if a.Cells[i] > 0 && b.Cells[i] > 0 {
			t.Cells[i] = int32(t.Key(int(a.Cells[i]), int(b.Cells[i])))
		}
	}
	return t.keepCrowds(func(key int) Code { return around(0, key) })
}

// Coarser returns a term that pairs can be made of, given the line that was fitted to this one.
// A few bins stay apart, as the days of a month. Many are merged into a few, which end where the line changes most.
func (t *Term) Coarser(line simd.Matrix[float32]) *Term {
	const fewBins, parts, evenness = 64, 8, 0.3
	if !t.Ordered || t.Count() <= fewBins {
		return t
	}
	// Running sums over the bins of the rows, and of the line. Beside it goes the rank, which cuts a flat line evenly.
	sums, rows := simd.Zeros[float64](t.Count()+1, line.Cols+1), make([]float64, t.Count()+1)
	for _, cell := range t.Cells {
		rows[cell]++
	}
	var spread float64
	for j := range line.Cols {
		spread += stat.PopVariance(simd.CopyAs[float64](line.Sub(0, j, line.Rows, 1)).Data, rows[1:])
	}
	for bin, count := range slices.Clone(rows[1:]) {
		rank := (rows[bin] + count/2) / float64(len(t.Cells)) // whose variance is 1/12
		values := slices.Concat(simd.CopyAs[float64](line.Band(bin, 1)).Data, []float64{evenness * math.Sqrt(12*spread+1e-9) * rank})
		floats.AddScaledTo(sums.Row(bin+1), sums.Row(bin), count, values)
		rows[bin+1] += rows[bin]
	}
	explained := func(from, to int) float64 {
		return math.Pow(floats.Distance(sums.Row(to), sums.Row(from), 2), 2) / max(1, rows[to]-rows[from])
	}
	cuts := []int{0, t.Count()}
	for len(cuts) <= parts {
		gains := make([]float64, t.Count())
		for k, to := range cuts[1:] {
			for cut := cuts[k] + 1; cut < to; cut++ {
				gains[cut] = explained(cuts[k], cut) + explained(cut, to) - explained(cuts[k], to) + 1e-30
			}
		}
		cuts = append(cuts, floats.MaxIdx(gains))
		slices.Sort(cuts)
	}
	coarse := &Term{Feature: t.Feature, Ordered: true, Cells: make([]int32, len(t.Cells))}
	for k, to := range cuts[1:] {
		coarse.Codes = append(coarse.Codes, Code{Feature: t.Feature, Low: t.Codes[cuts[k]].Low, High: t.Codes[to-1].High})
	}
	for i, cell := range t.Cells {
		coarse.Cells[i] = int32(sort.SearchInts(cuts, int(cell)))
	}
	return coarse
}
