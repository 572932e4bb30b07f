package table

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// findTop gives l its header and first line. The body is the sample from its first full row on.
// It returns those of the lines above that are titles.
func (c *Config) findTop(l *layout, above, body []record) (titles []record, err error) {
	if len(above) > 0 && c.Header != "no" {
		if header := c.indexedHeader(l, above[len(above)-1], body); header != nil {
			l.header, l.firstLine = header, header.line+1
			return above[:len(above)-1], nil
		}
	}
	hasHeader, err := c.hasHeader(body[0], body[1:])
	if err != nil {
		return nil, err
	}
	if !hasHeader {
		return c.startWithoutHeader(l, above, body[0])
	}
	l.header, l.firstLine = &body[0], body[0].line+1
	if len(body) > 2 && c.isUnitsRow(l, body[1]) {
		l.units, l.firstLine = body[1].cells, body[1].line+1
		c.Warn("%s:%d: skipped what looks like a row of units (%s): if it is the header, use --skip",
			c.Path, body[1].line, phrase.QuoteList(l.units))
	}
	return above, nil
}

// indexedHeader returns row as a header of full width, if it names all columns but a row index.
// pandas leaves the index's names blank, and R leaves the name out.
func (c *Config) indexedHeader(l *layout, row record, body []record) *record {
	index, _ := row.lead()
	switch {
	case row.isComment() || row.numbers() > 0 && c.Header != "yes" || !c.looksLikeData(l, body):
		return nil
	case index > 0 && index+row.filled() == l.least && row.extent() == l.least && body[0].cell(0) != "":
		if c.Header != "yes" && c.wordsForNumbers(l, row) == 0 && !c.namesFeatures(row) {
			return nil // data that starts with missing values
		}
		return &row
	case l.width > 2 && row.filled() == l.width-1 && len(row.cells) == l.width-1 &&
		(c.namesFeatures(row) || areRowNames(c.valuesAt(0, body), len(body))):
		return &record{row.line, append([]string{""}, row.cells...)}
	}
	return nil
}

// looksLikeData reports a first row that is like the others, whatever the user says of the header.
func (c *Config) looksLikeData(l *layout, body []record) bool {
	isHeader, _ := c.evidence(body[0], body[1:]).verdict()
	return c.wordsForNumbers(l, body[0]) == 0 && !c.namesFeatures(body[0]) &&
		(!isHeader || len(body) == 1 && body[0].numbers() > 0)
}

// areRowNames reports distinct names: words, the numbers from 1, or too many whole numbers to differ by chance.
func areRowNames(cells []string, rows int) bool {
	const tooManyForChance = 10
	counted, whole := 0, 0
	for i, cell := range cells {
		if cell == strconv.Itoa(i+1) {
			counted++
		}
		if literal.LeadingDigits(cell) == len(cell) {
			whole++
		}
	}
	return countDistinct(cells) == rows &&
		(counted == rows || whole == rows && rows >= tooManyForChance || countCells(cells, literal.IsNumber) == 0)
}

func countDistinct(cells []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(cells))))
}

// isUnitsRow reports a second header row: training's units, or words over numbers.
// One such word may as well be a bad value, so the row must then have only dashes besides, or lack its label.
func (c *Config) isUnitsRow(l *layout, row record) bool {
	isDashes := func(cell string) bool { return cell != "" && strings.Trim(cell, "-") == "" }
	startsLikeNumber := func(cell string) bool { return isQuantity(cell) || literal.LeadingDigits(cell) > 0 }
	switch {
	case slices.ContainsFunc(row.cells, startsLikeNumber):
		return false
	case c.Training != nil && c.Training.AreUnits(l.names(), row.cells):
		return true
	}
	words, dashes := c.wordsForNumbers(l, row), countCells(row.cells, isDashes)
	unlabelled := c.Training == nil && row.extent() < l.least
	return l.numeric && (words > 1 || words == 1 && unlabelled || words+dashes == row.filled() && l.width > words)
}

// startWithoutHeader looks again at the lines above the first full row, which may be sparse data,
// a header in a comment, or damaged. It returns those that are titles.
func (c *Config) startWithoutHeader(l *layout, above []record, first record) ([]record, error) {
	for len(above) > 0 {
		last := above[len(above)-1]
		if !l.fits(last) || last.isComment() || last.filled() == 1 && last.numbers() == 0 {
			break
		}
		first, above = last, above[:len(above)-1]
	}
	l.firstLine = first.line
	if len(above) == 0 {
		return nil, nil
	}
	last := above[len(above)-1]
	if last.cell(0) == "#" && len(last.cells) == l.width+1 && c.Header != "no" { // numpy.savetxt
		l.header = &record{last.line, last.cells[1:]}
		return above[:len(above)-1], nil
	}
	for _, row := range above {
		if !row.isComment() && 2*row.numbers() > row.filled() {
			return nil, l.errWidth(c.Path, row)
		}
	}
	if wrongHeader := last.filled() > 1 && 2*last.filled() > l.width; wrongHeader && !last.isComment() {
		return nil, l.errWidth(c.Path, last)
	}
	return above, nil
}
