package dataset

import (
	"maps"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// guessTask classifies text and a few whole numbers. It warns where whole numbers could be either.
func (r *reader) guessTask(c *cells) (Task, error) {
	counts := frequencies(c.values)
	values := slices.Sorted(maps.Keys(counts))
	switch {
	case !c.mostlyNumeric():
		spellings, _ := c.spellings()
		return Classify, checkCategorical(c, spellings, "--task classify or another --label")
	case c.other > 0:
		return "", c.checkNumbers("its other values are numbers: correct it, or use --missing or --task classify")
	case len(values) <= 2:
		return Classify, nil
	case countFunc(values, isWhole) < len(values):
		return Regress, nil
	}
	sizes := make([]int, len(values))
	for i, value := range values {
		sizes[i] = counts[value]
	}
	few := len(values) <= fewValues && (isNumbering(values) || 2*len(values) <= c.numeric)
	balanced := slices.Min(sizes) >= 2 && slices.Max(sizes) <= 10*slices.Min(sizes)
	if looksCounted(values, sizes) || !few && (!isNumbering(values) || !balanced) {
		r.warn("%s has %d different whole numbers, taken as quantities: if they are classes, use --task classify",
			c.subject(), len(values))
		return Regress, nil
	}
	even := slices.Max(sizes) <= 3*slices.Min(sizes)
	if plain := few && (len(values) <= 3 || even && (isNumbering(values) || len(values) <= 5)); !plain {
		r.warn("%s has %d whole numbers, taken as classes: if they are quantities, use --task regress",
			c.subject(), len(values))
	}
	return Classify, nil
}

// isNumbering reports sorted values that run from 0 or 1 without a gap.
func isNumbering(values []float64) bool {
	return (values[0] == 0 || values[0] == 1) && countFunc(values, isWhole) == len(values) &&
		values[len(values)-1]-values[0] == float64(len(values)-1)
}

// looksCounted reports values that lie close together, and whose sizes rise to a peak and tail off.
// With fewer values, that is as often a rating, which people classify.
func looksCounted(values []float64, sizes []int) bool {
	const leastValues, peakToTail = 8, 5
	peak, last := slices.Index(sizes, slices.Max(sizes)), len(sizes)-1
	if len(values) < leastValues || values[last]-values[0] > 2*float64(last) ||
		peak == 0 || sizes[peak] < peakToTail*sizes[last] {
		return false
	}
	for i := range last {
		outer, inner := float64(sizes[i]), float64(sizes[i+1])
		if i >= peak {
			outer, inner = inner, outer
		}
		if noise := 3 * math.Sqrt(outer+inner); outer > inner+noise {
			return false
		}
	}
	return true
}

// keepMarksThatAreLabels spares the label a mark that was meant for the features, as --missing 0 with classes 0 and 1.
func (r *reader) keepMarksThatAreLabels(sc *Schema, columns, labels []column) {
	if len(labels) != 1 || len(r.opts.Missing) == 0 {
		return
	}
	index := columnsOfKind(sc.Columns, kindLabel)[0]
	holds := func(col column, mark string) bool {
		col.notMissing = r.opts.Missing
		spellings, _ := r.unparsed(col, nil).spellings()
		return slices.ContainsFunc(spellings, func(cell string) bool { return byValue(cell) == byValue(mark) })
	}
	c := r.cellsOf(labels[0], nil)
	others, _ := c.spellings()
	for _, mark := range r.opts.Missing {
		values := append(slices.Collect(maps.Keys(frequencies(c.values))), literal.ParseNumber(mark).Likeliest())
		slices.Sort(values)
		inSeries := c.other == 0 && isNumbering(values)
		inFeature := func(col column) bool { return col.name != c.name && holds(col, mark) }
		if holds(labels[0], mark) && (len(others) == 1 && (inSeries || len(r.opts.Missing) == 1) ||
			inSeries && slices.ContainsFunc(columns, inFeature)) {
			sc.Columns[index].NotMissing = append(sc.Columns[index].NotMissing, mark)
			r.warn("%s is the label, and keeps %s as one of its values: --missing applies it to the features only",
				c.subject(), phrase.Quote(mark))
		}
	}
	labels[0].notMissing, columns[index].notMissing = sc.Columns[index].NotMissing, sc.Columns[index].NotMissing
}
