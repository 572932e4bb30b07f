package coding

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/plan/recipe"
	"gonum.org/v1/gonum/stat"
)

func codesOf(sample *dataset.Set) (codes []Code) {
	var levels []Code
	shares := map[int]float64{}
	numbers, column := 0, -1
	for _, f := range sample.Columns() {
		if f.IsQuantity() {
			numbers++
		}
	}
	for first, f := range sample.Columns() {
		column++
		count := max(1, len(f.Categories), min(len(f.Hashes), mostWords))
		for feature := first; feature < first+count; feature++ {
			values := dense.Column(sample.X, feature)
			if f.IsQuantity() {
				for _, c := range numberCodes(values, f, min(mostSteps, allSteps/numbers)) {
					c.Feature, c.Column = feature, column
					codes = append(codes, c)
				}
			} else if share := stat.Mean(values, nil); share > 0 && share < 1 {
				shares[feature] = share
				levels = append(levels, Code{Feature: feature, High: 1, Column: column, Gain: 1, Plain: true})
			}
		}
	}
	slices.SortStableFunc(levels, func(a, b Code) int { return cmp.Compare(shares[b.Feature], shares[a.Feature]) })
	return append(codes, levels[:min(len(levels), mostLevels)]...)
}

// numberCodes returns the codes of one number: whether it is missing, its value, and ramps between its quantiles.
func numberCodes(values []float64, column dataset.Column, steps int) (codes []Code) {
	if gap, ok := column.GapCode(); ok {
		all := len(values)
		if values = slices.DeleteFunc(values, func(v float64) bool { return float32(v) == gap }); len(values) == 0 {
			return nil
		}
		if len(values) < all {
			codes = append(codes, Code{Low: float64(gap), High: float64(gap), Gain: 1, Plain: true})
		}
	}
	slices.Sort(values)
	distinct := len(slices.Compact(slices.Clone(values)))
	privacy.BlurEnds(values)
	least, most := values[0], values[len(values)-1]
	switch {
	case least == most:
		return codes
	case distinct == 2:
		return append(codes, Code{Low: least, High: most, Gain: 1.4, Plain: true})
	}
	// The whole range, and half as much again each way, lets a trend go on for a while.
	whole := standardized(values, max(-math.MaxFloat32/2, least-(most-least)/2),
		min(math.MaxFloat32/2, most+(most-least)/2))
	whole.Whole = true
	if low, high := fences(values); low > least || high < most {
		whole.Gain, whole.Plain = whole.Gain*0.3, false // the clipped number takes its place
		codes = append(codes, standardized(values, max(low, least), min(high, most)))
	}
	codes = append(codes, whole)
	if steps < 2 {
		return codes
	}
	var knots []float64
	for _, cluster := range clusters(values, steps) {
		knots = append(knots, stats.Knots(privacy.BlurEnds(cluster), max(min(steps, 3), steps*len(cluster)/len(values)))...)
	}
	if steps >= mostSteps { // the tails get ramps of their own
		knots = append(knots, stats.Quantile(values, 0.02), stats.Quantile(values, 0.98))
		slices.Sort(knots)
		knots = slices.Compact(knots)
	}
	for i, high := range knots[1:] {
		codes = append(codes, Code{Low: knots[i], High: high, Gain: 2 / math.Sqrt(float64(len(knots)-1))})
	}
	return codes
}

// clusters cuts sorted values, at most so often, where a gap is far wider than the stretches on its two sides.
// Each then gets ramps of its own, so the column has one length scale between its clusters and another within them.
func clusters(sorted []float64, most int) (all [][]float64) {
	const wider, fewestRows = 5, 20
	side, first := max(fewestRows, len(sorted)/50), 0
	for i := side; i+side <= len(sorted) && len(all) < most; i++ {
		before, after := sorted[i-1]-sorted[i-side], sorted[i+side-1]-sorted[i]
		if min(before, after) > 0 && sorted[i]-sorted[i-1] > wider*max(before, after) {
			all, first = append(all, sorted[first:i]), i
		}
	}
	return append(all, sorted[first:])
}

// cycleCodes returns a cycle's sine and cosine as one column, and as the next a ramp for each hour of the day or week of the year,
// or a step at each midnight of the week.
func cycleCodes(cycle recipe.Cycle, column int) []Code {
	const daysOfWeek = 7
	codes := []Code{
		{Feature: cycle.Feature + 1, Low: -1, High: 1, Column: column, Gain: 1.4, Plain: true},
		{Feature: cycle.Feature + 2, Low: -1, High: 1, Column: column, Gain: 1.4, Plain: true},
	}
	parts := []float64{24, daysOfWeek, 52}[cycle.Kind]
	for part := 0.0; part < parts; part++ {
		c := Code{Feature: cycle.Feature, Low: part / parts, High: (part + 1) / parts, Column: column + 1, Gain: 2 / math.Sqrt(parts)}
		if parts == daysOfWeek {
			c.Low, c.High = c.High-2e-4, c.High-1e-4
		}
		codes = append(codes, c)
	}
	return codes
}

// fences returns where sorted values are clipped. If most of them are one value, wider quantiles give the spread.
func fences(sorted []float64) (low, high float64) {
	const quartilesApart = 1.35 // standard deviations
	var spread float64
	for tail := 0.25; spread == 0; tail /= 2 {
		spread = (stats.Quantile(sorted, 1-tail) - stats.Quantile(sorted, tail)) / quartilesApart
	}
	median := stats.Quantile(sorted, 0.5)
	return median - fence*spread, median + fence*spread
}

// standardized returns the ramp between two values, with the gain that gives it a set variance.
func standardized(values []float64, low, high float64) Code {
	ramp := make([]float64, len(values))
	for i, value := range values {
		ramp[i] = min(max((value-low)/(high-low), 0), 1)
	}
	return Code{Low: low, High: high, Gain: 0.7 / cmp.Or(stat.PopStdDev(ramp, nil), 1), Plain: true}
}
