package delimited

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// findTop sets the header and the first line. The body is the sample from its first full row on.
// It returns those of the lines above that are titles.
func (r *reader) findTop(above, body []record) (titles []record, err error) {
	if len(above) > 0 && r.Header != frame.HeaderNo {
		if header := r.indexedHeader(above[len(above)-1], body); header != nil {
			r.header, r.firstLine = header, header.line+1
			return above[:len(above)-1], nil
		}
	}
	hasHeader, err := r.hasHeader(body[0], body[1:])
	if err != nil {
		return nil, err
	}
	if !hasHeader {
		return r.startWithoutHeader(above, body[0])
	}
	r.header, r.firstLine = &body[0], body[0].line+1
	if len(body) > 2 && r.isUnitsRow(body[1]) {
		r.units, r.firstLine = body[1].cells, body[1].line+1
		r.Warn("%s:%d: skipped what looks like a row of units (%s): if it is the header, use %s",
			r.Path, body[1].line, phrase.QuoteList(r.units), option.Skip)
	}
	return above, nil
}

// indexedHeader returns row as a header of full width, if it names all columns but a row index.
// pandas leaves the index's names blank, and R leaves the name out.
func (r *reader) indexedHeader(row record, body []record) *record {
	index, _ := row.lead()
	switch {
	case row.isComment() || row.numbers() > 0 && r.Header != frame.HeaderYes || !r.looksLikeData(body):
		return nil
	case index > 0 && index+row.filled() == r.least && row.extent() == r.least && body[0].cell(0) != "":
		if r.Header != frame.HeaderYes && r.wordsForNumbers(row) == 0 && !r.namesFeatures(row) {
			return nil // data that starts with missing values
		}
		return &row
	case r.width > 2 && row.filled() == r.width-1 && len(row.cells) == r.width-1 &&
		(r.namesFeatures(row) || areRowNames(r.valuesAt(0, body), len(body))):
		return &record{line: row.line, cells: append([]string{""}, row.cells...)}
	}
	return nil
}

// looksLikeData reports a first row that is like the others, whatever the user says of the header.
func (r *reader) looksLikeData(body []record) bool {
	isHeader, _ := r.evidence(body[0], body[1:]).verdict()
	return r.wordsForNumbers(body[0]) == 0 && !r.namesFeatures(body[0]) &&
		(!isHeader || len(body) == 1 && body[0].numbers() > 0)
}

// areRowNames reports distinct names: words, the numbers from 1, or too many whole numbers to differ by chance.
func areRowNames(cells []string, rows int) bool {
	const tooManyForChance = 10
	counted, whole := 0, lists.Count(cells, literal.IsDigits)
	for i, cell := range cells {
		if cell == strconv.Itoa(i+1) {
			counted++
		}
	}
	return countDistinct(cells) == rows &&
		(counted == rows || whole == rows && rows >= tooManyForChance || lists.Count(cells, literal.IsNumber) == 0)
}

func countDistinct(cells []string) int {
	return len(lists.Distinct(cells))
}

// isUnitsRow reports a second header row: training's units, or words over numbers.
// One such word may as well be a bad value, so the row must then have only dashes besides, or lack its label.
func (r *reader) isUnitsRow(row record) bool {
	isDashes := func(cell string) bool { return cell != "" && strings.Trim(cell, "-") == "" }
	startsLikeNumber := func(cell string) bool { return isQuantity(cell) || literal.LeadingDigits(cell) > 0 }
	switch {
	case slices.ContainsFunc(row.cells, startsLikeNumber):
		return false
	case r.areTrainedUnits(row):
		return true
	}
	words, dashes := r.wordsForNumbers(row), lists.Count(row.cells, isDashes)
	unlabelled := !r.Later && row.extent() < r.least
	return r.numeric && (words > 1 || words == 1 && unlabelled || words+dashes == row.filled() && r.width > words)
}

// startWithoutHeader looks again at the lines above the first full row, which may be sparse data,
// a header in a comment, or damaged. It returns those that are titles.
func (r *reader) startWithoutHeader(above []record, first record) ([]record, error) {
	for len(above) > 0 {
		last := above[len(above)-1]
		if !r.fits(last) || last.isComment() || last.filled() == 1 && last.numbers() == 0 {
			break
		}
		first, above = last, above[:len(above)-1]
	}
	r.firstLine = first.line
	if len(above) == 0 {
		r.firstLine = 0 // any rows above are empty
		return nil, nil
	}
	last := above[len(above)-1]
	if last.cell(0) == "#" && len(last.cells) == r.width+1 && r.Header != frame.HeaderNo { // numpy.savetxt
		r.header = &record{line: last.line, cells: last.cells[1:]}
		return above[:len(above)-1], nil
	}
	for _, row := range above {
		if !row.isComment() && 2*row.numbers() > row.filled() {
			return nil, r.errWidth(row)
		}
	}
	if wrongHeader := last.filled() > 1 && 2*last.filled() > r.width; wrongHeader && !last.isComment() {
		return nil, r.errWidth(last)
	}
	return above, nil
}
