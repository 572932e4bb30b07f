package stats

import "slices"

// A TrimmedRange is the range of some values without the outermost 1% on either side, and at least one.
type TrimmedRange struct{ Low, High float64 }

// Trim returns the trimmed range of at least one value. With too few to tell, the range is of them all.
func Trim(values []float64) TrimmedRange {
	const tooFew = 20
	const enough = 4096 // sorting every pixel of a large sample would take seconds
	var sorted []float64
	for at := 0; at < len(values); at += len(values)/enough | 1 {
		sorted = append(sorted, values[at])
	}
	slices.Sort(sorted)
	outer := max(1, len(sorted)/100)
	if len(values) < tooFew {
		outer = 0
	}
	return TrimmedRange{sorted[outer], sorted[len(sorted)-1-outer]}
}

// Outlier reports whether a value lies many times the range's width outside it.
// A column that is almost always 0 has an empty trimmed range, so its ones are not outliers.
func (r TrimmedRange) Outlier(value float64) bool {
	const widths = 8
	margin := widths * (r.High - r.Low)
	return margin > 0 && (value < r.Low-margin || value > r.High+margin)
}
