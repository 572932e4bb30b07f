package dataset

import (
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// headerEvidence compares each cell of a first row with the column below it.
type headerEvidence struct {
	textOverNumbers int
	numbers         []float64 // the first row's numbers that stand over numbers
	wholeOverReal   int       // of those, the ones with no decimal mark over columns that always have one
	recurring       int       // text that comes again below
	novel           int       // text that does not, although the column's values repeat
	unique          int       // text in a column whose values do not repeat
}

func (r *reader) hasHeader(first record, below []record) (bool, error) {
	switch {
	case r.opts.Header != "":
		return r.opts.Header == "yes", nil
	case r.namesFeatures(first):
		return true, nil
	case r.holdsCategories(first):
		return false, nil
	case len(below) == 0:
		return first.numbers() == 0, nil
	}
	isHeader, sure := r.evidence(first, below).verdict()
	if !sure {
		return false, errors.Errorf("%s:%d: the row %s could be a header or data: say which with --header yes or --header no",
			r.path, first.line, quoteList(first.cells))
	}
	// Without numbers below them, a title and a header look alike, and the true header would pass for data.
	if e := r.evidence(below[0], below[1:]); isHeader && len(e.numbers) == 0 && e.recurring == 0 && e.novel > 1 && e.textOverNumbers == 0 {
		return false, errors.Errorf("%s:%d: this line and the next, %s, both look like headers: use --skip %d if this one is a title, or else --header yes",
			r.path, first.line, quoteList(below[0].cells), first.line)
	}
	return isHeader, nil
}

func (r *reader) evidence(first record, below []record) *headerEvidence {
	e := &headerEvidence{}
	for i, cell := range first.cells {
		var column []string
		for _, row := range below {
			if !r.marks.amongNumbers(row.cell(i)) {
				column = append(column, row.cell(i))
			}
		}
		if len(column) > 0 && !r.marks.amongNumbers(cell) {
			e.add(cell, column)
		}
	}
	return e
}

func isQuantity(cell string) bool { return isNumber(cell) || !math.IsNaN(parseTime(cell)) }

func (e *headerEvidence) add(cell string, column []string) {
	overNumbers := 2*countFunc(column, isQuantity) > len(column)
	switch {
	case overNumbers && isQuantity(cell):
		value := parseNumber(cell).likeliest()
		e.numbers = append(e.numbers, value)
		if !strings.ContainsAny(cell, ".,") && countFunc(column, func(below string) bool { return strings.ContainsAny(below, ".,") }) == len(column) {
			e.wholeOverReal++
		}
	case overNumbers:
		e.textOverNumbers++
	case slices.Contains(column, cell):
		e.recurring++
	case 4*len(slices.Compact(slices.Sorted(slices.Values(column)))) <= len(column):
		e.novel++
	default:
		e.unique++
	}
}

func (e *headerEvidence) verdict() (isHeader, sure bool) {
	// Numbers make names too: years, wavelengths, or pandas' 0, 1, 2.
	series, even := progression(e.numbers)
	counting := even && e.numbers[0] == 0 && e.numbers[1] == 1
	switch {
	case e.textOverNumbers > len(e.numbers):
		return true, true
	case e.textOverNumbers > 0:
		return true, e.recurring == 0 && (even && len(e.numbers) > 2 || series && len(e.numbers) > 7)
	case len(e.numbers) == 0:
		return e.recurring == 0, e.recurring == 0 || e.recurring > e.novel
	case e.recurring > 0:
		return false, true
	case counting && e.wholeOverReal >= 2:
		return true, true
	}
	suspect := counting && len(e.numbers) > 3 || series && (e.novel > 0 || e.wholeOverReal > 3)
	return false, !suspect
}

// progression reports whether values only rise or only fall, and whether they do so in equal steps.
func progression(values []float64) (monotonic, even bool) {
	if len(values) < 2 {
		return false, false
	}
	first := values[1] - values[0]
	even = true
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		if sameWay := step*first > 0; !sameWay {
			return false, false
		}
		even = even && step == first
	}
	return true, even
}

// namesFeatures reports whether a row is mostly the training file's column names.
func (r *reader) namesFeatures(row record) bool {
	if r.fitted == nil || !r.fitted.Named {
		return false
	}
	if r.fittedNames == nil {
		r.fittedNames = newVocabulary(r.fitted.columnNames())
	}
	matched := map[int]bool{}
	for _, cell := range row.cells {
		// Data can equal a name such as 2019, so a number must be spelled alike.
		if index := r.fittedNames.find(cell); index != notFound && (!isNumber(cell) || cell == r.fitted.Columns[index].Name) {
			matched[index] = true
		}
	}
	if row.numbers() > 0 {
		return len(matched) == row.filled() && len(matched) >= len(r.fitted.featureColumns())
	}
	return 2*len(matched) > row.filled()
}

// holdsCategories reports whether most of a row's cells are categories that the training file had in their place.
func (r *reader) holdsCategories(row record) bool {
	if r.fitted == nil {
		return false
	}
	known := 0
	for i, index := range columnsOfKind(r.fitted.Columns, kindCategory) {
		categories := r.fitted.Columns[index].Categories
		if slices.Contains(categories, row.cell(index)) || slices.Contains(categories, row.cell(i)) {
			known++
		}
	}
	return 2*known >= row.filled()
}
