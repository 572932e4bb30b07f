package delimited

import (
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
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
	case r.Header != "":
		return r.Header == frame.HeaderYes, nil
	case r.namesFeatures(first):
		return true, nil
	case 2*r.countCategories(first) >= first.filled():
		return false, nil
	case len(below) == 0:
		return first.numbers() == 0, nil
	}
	isHeader, sure := r.evidence(first, below).verdict()
	if !sure {
		return false, setting.Errorf("%s:%d: the row %s could be a header or data: set %s to yes or no",
			r.Path, first.line, phrase.QuoteList(first.cells), option.Header)
	}
	// Without numbers below them, a title and a header look alike, and the true header would pass for data.
	e := r.evidence(below[0], below[1:])
	if isHeader && len(e.numbers) == 0 && e.recurring == 0 && e.novel > 1 && e.textOverNumbers == 0 {
		return false, setting.Errorf("%s:%d: this line and the next, %s, both look like headers: "+
			"set %s to %d if this one is a title, or else %s to yes",
			r.Path, first.line, phrase.QuoteList(below[0].cells), option.Skip, first.line, option.Header)
	}
	return isHeader, nil
}

func (r *reader) evidence(first record, below []record) *headerEvidence {
	e := &headerEvidence{}
	for i, cell := range first.cells {
		if column := r.valuesAt(i, below); len(column) > 0 && !r.Missing.AmongNumbers(cell) {
			e.add(cell, column)
		}
	}
	return e
}

func isQuantity(cell string) bool { return literal.IsNumber(cell) || literal.IsTime(cell) }

func (e *headerEvidence) add(cell string, column []string) {
	isAlike := literal.IsNumber // a month over numbers is a name
	if 2*lists.Count(column, literal.IsTime) > len(column) {
		isAlike = isQuantity
	}
	overNumbers := 2*lists.Count(column, isAlike) > len(column)
	switch {
	case overNumbers && isAlike(cell):
		value := literal.ParseNumber(cell).Likeliest()
		e.numbers = append(e.numbers, value)
		hasMark := func(cell string) bool { return strings.ContainsAny(cell, ".,") }
		if !hasMark(cell) && lists.Count(column, hasMark) == len(column) {
			e.wholeOverReal++
		}
	case overNumbers:
		e.textOverNumbers++
	case slices.Contains(column, cell):
		e.recurring++
	case 4*countDistinct(column) <= len(column):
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
