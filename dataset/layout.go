package dataset

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// layout is where a delimited file's table starts, and how wide it is.
type layout struct {
	separator rune
	width     int
	least     int     // a row may stop here, as the columns past it are blank
	header    *record // nil if there is none
	firstLine int     // of data
	numeric   bool    // the data has numbers
}

func (l layout) fits(row record) bool { return len(row.cells) >= l.least && row.extent() <= l.width }

func (l layout) errWidth(path string, row record) error {
	return errors.Errorf("%s:%d: the line has %s, but the table (%s) has %s: correct the line, or use --separator or --skip",
		path, row.line, count(len(row.cells), "value"), describeSeparator(l.separator), count(l.width, "column"))
}

func (r *reader) sample(text string, separator rune) ([]record, error) {
	var sample []record
	size := 0
	for row, err := range records(r.path, text, separator) {
		if err != nil {
			return nil, err
		}
		if err := checkColumns(r.path, row.extent()); err != nil {
			return nil, err
		}
		if row.filled() > 0 {
			sample, size = append(sample, row), size+8*len(row.cells)
		}
		if sampleIsFull(len(sample), size) {
			break
		}
	}
	if len(sample) == 0 {
		return nil, errNoRows(r.path)
	}
	return sample, nil
}

func (r *reader) findLayout(text string, separator rune) (layout, error) {
	sample, err := r.sample(text, separator)
	if err != nil {
		return layout{}, err
	}
	l := layout{separator: separator, width: commonestWidth(sample)}
	if err := checkColumns(r.path, l.width); err != nil {
		return l, err
	}
	fullest := 0
	for _, row := range sample {
		if len(row.cells) == l.width {
			l.least, fullest = max(l.least, row.extent()), max(fullest, row.filled())
			l.numeric = l.numeric || row.numbers() > 0
		}
	}
	// A spreadsheet pads a title to the table's width, so the table starts at the first row that is mostly filled.
	start := slices.IndexFunc(sample, func(row record) bool {
		return l.fits(row) && (2*row.filled() > fullest || r.namesFeatures(row))
	})
	if start < 0 {
		return l, l.errWidth(r.path, sample[0])
	}
	body := slices.DeleteFunc(slices.Clone(sample[start:]), func(row record) bool { return !l.fits(row) })
	hasHeader, err := r.hasHeader(body[0], body[1:])
	if err != nil {
		return l, err
	}
	titles := sample[:start]
	if hasHeader {
		l.header, l.firstLine = &body[0], body[0].line+1
		if len(body) > 2 && sample[start+1].line == body[1].line && r.isUnitsRow(body[1], body[2]) {
			l.firstLine = body[1].line + 1
			r.warn("%s:%d: skipped what looks like a row of units (%s): if it is the header, use --skip", r.path, body[1].line, quoteList(body[1].cells))
		}
	} else if titles, err = r.startWithoutHeader(&l, titles, body[0]); err != nil {
		return l, err
	}
	if len(titles) > 0 {
		_, title := titles[0].lead()
		r.warn("%s:%d: skipped %s above the table, starting with %s", r.path, titles[0].line, count(len(titles), "line"), quote(title))
	}
	return l, nil
}

// isUnitsRow reports a second header row: words where the next row has numbers, or nothing but dashes.
func (r *reader) isUnitsRow(row, next record) bool {
	words, dashes := 0, 0
	for i, cell := range row.cells {
		switch {
		case isQuantity(cell) || leadingDigits(cell) > 0:
			return false
		case cell != "" && strings.Trim(cell, "-") == "":
			dashes++
		case isNumber(next.cell(i)) && !r.marks.amongNumbers(cell):
			words++
		}
	}
	return next.numbers() > 0 && (words > 1 || dashes == row.filled())
}

// startWithoutHeader looks again at the lines above the first full row, which may be sparse data,
// a header in a comment, or damaged. It returns those that are titles.
func (r *reader) startWithoutHeader(l *layout, above []record, first record) ([]record, error) {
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
	if last.cell(0) == "#" && len(last.cells) == l.width+1 && r.opts.Header != "no" { // numpy.savetxt
		l.header = &record{last.line, last.cells[1:]}
		return above[:len(above)-1], nil
	}
	for _, row := range above {
		if !row.isComment() && 2*row.numbers() > row.filled() {
			return nil, l.errWidth(r.path, row)
		}
	}
	if wrongHeader := last.filled() > 1 && 2*last.filled() > l.width; wrongHeader && !last.isComment() {
		return nil, l.errWidth(r.path, last)
	}
	return above, nil
}

// names returns the header's names, blank where it has none.
func (l layout) names() []string {
	names := make([]string, l.width)
	if l.header != nil {
		copy(names, l.header.cells)
		names[0] = strings.TrimPrefix(names[0], "# ")
	}
	return names
}
