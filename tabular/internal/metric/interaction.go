package metric

import (
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
)

// mostBins is the most parts that a column is cut into.
const mostBins = 64

// A binning puts each row of a sample into a bin of one column.
type binning struct {
	bins  []uint8
	count int
	codes []int   // that tell the bins apart
	gain  float32 // that puts neighbouring bins about half a length apart
}

// ByInteraction is [ByColumns], from a start that resolves the two columns whose bins together say most about the targets.
// Neither may say anything alone, as with a month and a day, and then no gradient would lead to them.
func ByInteraction(ctx context.Context, s Sample) (Layer, error) {
	const steps = 200
	radial := s.radialScales()
	binnings := s.binnings()
	var best []binning
	var most float64
	for i, a := range binnings {
		for _, b := range binnings[:i] {
			if explained := explained(s.Targets, a, b); explained > most {
				best, most = []binning{a, b}, explained
			}
		}
	}
	for _, c := range best {
		for _, j := range c.codes {
			radial.start[j] = max(radial.start[j], c.gain)
		}
	}
	return s.byCodes(ctx, radial, steps)
}

// binnings bins numbers by their quantiles, and categories by their commonest values. It takes only so many columns.
func (s Sample) binnings() (binnings []binning) {
	const mostColumns = 100
	levels := map[int]int{} // the place in binnings of each column of categories
	for j, code := range s.Coding.Codes {
		at, known := levels[code.Column]
		switch {
		case !known && len(binnings) == mostColumns:
		case code.Whole:
			binnings = append(binnings, binNumber(s.Codes, j))
		case code.Level:
			if !known {
				at, levels[code.Column] = len(binnings), len(binnings)
				binnings = append(binnings, binning{bins: make([]uint8, s.Codes.Rows), count: 1, gain: 0.35})
			}
			binnings[at].addLevel(s.Codes, j)
		}
	}
	return binnings
}

func binNumber(codes matrix, j int) binning {
	values := make([]float64, codes.Rows)
	for i := range values {
		values[i] = float64(codes.Row(i)[j])
	}
	knots := stats.Knots(slices.Sorted(slices.Values(values)), mostBins-1)
	c := binning{bins: make([]uint8, codes.Rows), count: len(knots), codes: []int{j}}
	for i, value := range values {
		bin, _ := slices.BinarySearch(knots, value)
		c.bins[i] = uint8(bin)
	}
	if low, high := c.count/4, 3*c.count/4; high > low {
		c.gain = float32(0.5 * float64(high-low) / (knots[high] - knots[low]))
	}
	return c
}

func (c *binning) addLevel(codes matrix, j int) {
	if c.codes = append(c.codes, j); c.count == mostBins {
		return
	}
	for i := range c.bins {
		if codes.Row(i)[j] > 0 { // the codes are centred
			c.bins[i] = uint8(c.count)
		}
	}
	c.count++
}

// explained returns the share of the targets' variance that rows in the same bin of both binnings have in common,
// less what chance might well give.
func explained(targets matrix, a, b binning) float64 {
	const sure = 4 // standard errors
	r, cells := simd.For[float32](), a.count*b.count
	sums, squares, rows := zeros(cells, targets.Cols), make([]float64, cells), make([]float64, cells)
	for i := range targets.Rows {
		cell := int(a.bins[i])*b.count + int(b.bins[i])
		for j, target := range targets.Row(i) {
			sums.Row(cell)[j] += target
			squares[cell] += float64(target * target)
		}
		rows[cell]++
	}
	var shared, total float64
	for cell, n := range rows {
		shared += (float64(r.Dot(sums.Row(cell), sums.Row(cell))) - squares[cell]) / max(1, n)
		total += squares[cell]
	}
	return shared/total - sure*math.Sqrt(2*float64(cells))/float64(targets.Rows)
}
