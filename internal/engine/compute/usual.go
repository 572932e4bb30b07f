package compute

import "slices"

// Usual is the range of all but the outermost hundredth of some values on either side, and all but the outermost one.
type Usual struct{ Low, High float64 }

// UsualOf needs at least one value. With too few to tell, the range is of them all.
func UsualOf(values []float64) Usual {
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
	return Usual{sorted[outer], sorted[len(sorted)-1-outer]}
}

// Wild reports whether a value lies many times the range's width outside it.
// A rare flag is not wild: its range has no width.
func (u Usual) Wild(value float64) bool {
	const widths = 8
	margin := widths * (u.High - u.Low)
	return margin > 0 && (value < u.Low-margin || value > u.High+margin)
}
