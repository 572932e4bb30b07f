package dataset

import (
	"slices"
	"strings"
	"sync"
)

// parseDelimited reads CSV and its kin.
func (r *reader) parseDelimited(text string) (*table, error) {
	separator := r.chooseSeparator(text)
	if separator == ' ' {
		text = trimLines(text)
	}
	l, err := r.findLayout(text, separator)
	if err != nil {
		return nil, err
	}
	b := &tableBuilder{reader: r, layout: l, packed: make([]packedText, l.width)}
	for row, err := range records(r.path, text, separator) {
		if err == nil && row.line >= l.firstLine {
			err = b.take(row)
		}
		if err != nil {
			return nil, err
		}
	}
	return b.finish()
}

// tableBuilder sorts the lines below the header into data and everything else.
type tableBuilder struct {
	*reader
	layout
	packed []packedText
	lines  []int
	first  record
	// held is notes if the file ends with it, and data if more data follows.
	held        []record
	blankRows   []int // the lines of rows such as ",,,"
	totalIsData bool  // a row of data starts with a word such as "total"
}

func isTotal(cell string) bool {
	switch strings.ToLower(strings.TrimSuffix(cell, ":")) {
	case "total", "totals", "grand total", "sum", "summe", "gesamt":
		return true
	}
	return false
}

func (b *tableBuilder) take(row record) error {
	switch {
	case row.filled() == 0:
		b.blankRows = append(b.blankRows, row.line)
	case b.header != nil && slices.Equal(row.cells, b.header.cells):
		b.warn("%s:%d: skipped a repeat of the header", b.path, row.line)
	case b.isCommentLine(row):
	case len(b.lines) > 0 && b.couldBeFooter(row):
		b.held = append(b.held, row)
	default:
		for _, data := range append(b.held, row) {
			if err := b.add(data); err != nil {
				return err
			}
		}
		b.held = b.held[:0]
	}
	return nil
}

// isCommentLine tells a comment from data that starts with a value such as #ff0000.
func (b *tableBuilder) isCommentLine(row record) bool {
	if lead := row.cell(0); lead == "#" && b.separator == ' ' || strings.HasPrefix(lead, "# ") {
		return true
	}
	return row.isComment() && !b.fits(row) && row.numbers() == 0
}

func (b *tableBuilder) couldBeFooter(row record) bool {
	index, lead := row.lead()
	switch {
	case b.width == 1 || isQuantity(lead) || b.marks.amongNumbers(lead):
		return false
	case isTotal(lead):
		return len(b.lines) > 1 && !b.totalIsData && !b.isFittedCategory(lead)
	case !b.fits(row):
		return row.filled() == 1 || b.numeric && row.numbers() == 0
	}
	return row.filled() == 1 && (b.first.cell(index) == "" || isQuantity(b.first.cell(index)))
}

func (b *tableBuilder) isFittedCategory(word string) bool {
	return b.fitted != nil && slices.ContainsFunc(b.fitted.Columns, func(c Column) bool { return slices.Contains(c.Categories, word) })
}

func (b *tableBuilder) add(row record) error {
	if !b.fits(row) {
		return b.errWidth(b.path, row)
	}
	if len(b.lines) == 0 {
		b.first = row
	}
	if _, lead := row.lead(); isTotal(lead) {
		b.totalIsData = true
	}
	for i := range b.packed {
		b.packed[i].add(row.cell(i))
	}
	b.lines = append(b.lines, row.line)
	return checkSize(b.path, len(b.lines), b.width)
}

func (b *tableBuilder) finish() (*table, error) {
	if len(b.lines) == 0 {
		return nil, errNoRows(b.path)
	}
	if len(b.held) > 0 {
		_, lead := b.held[0].lead()
		b.warn("%s:%d: skipped %s below the table, starting with %s", b.path, b.held[0].line, count(len(b.held), "line"), quote(lead))
	}
	if inside, _ := slices.BinarySearch(b.blankRows, b.lines[len(b.lines)-1]); inside > 0 && b.fitted != nil {
		b.warn("%s:%d: skipped %s, with no prediction", b.path, b.blankRows[0], count(inside, "empty row"))
	}
	t := &table{format: describeSeparator(b.separator) + ", no header", rows: len(b.lines), named: b.header != nil}
	if t.named {
		t.format = describeSeparator(b.separator) + ", with a header"
	}
	from := &source{path: b.path, lines: b.lines, forced: b.opts.Decimal != "", decimal: sync.OnceValue(b.decimalMark)}
	names := b.names()
	start, end := b.usedColumns(names)
	for i := start; i < end; i++ {
		name := names[i]
		if name == "" {
			name = positionalName(i - start)
		}
		t.columns = append(t.columns, column{name: strings.Clone(name), source: from, readText: b.packed[i].unpack})
	}
	t.columns[0].rowIndex = t.named && (names[start] == "" || names[start] == "Unnamed: 0")
	makeNamesUnique(t.columns)
	return t, nil
}

// usedColumns leaves out the margins: nameless, empty columns at either side.
// It stops at a width that the training file explains, for there a blank is a missing value.
func (b *tableBuilder) usedColumns(names []string) (start, end int) {
	isMargin := func(i int) bool { return names[i] == "" && len(b.packed[i].bytes) == 0 }
	for end = b.width; end-start > 1; {
		switch {
		case b.header == nil && b.fitted != nil && b.fitted.explainsWidth(end-start):
			return start, end
		case isMargin(end - 1):
			end--
		case isMargin(start):
			start++
		default:
			return start, end
		}
	}
	return start, end
}

// decimalMark settles numbers such as 1,234 by the file's other columns of numbers.
func (b *tableBuilder) decimalMark() decimalMark {
	if b.opts.Decimal != "" {
		return decimalMark(b.opts.Decimal[0])
	}
	var file markVotes
	commas := false
	for _, packed := range b.packed {
		cells := slices.DeleteFunc(packed.unpack(), b.marks.amongNumbers)
		if countFunc(cells, isNumber) < len(cells) {
			continue
		}
		for _, cell := range cells {
			file.add(parseNumber(cell))
			commas = commas || strings.Contains(cell, ",")
		}
	}
	switch {
	case (file.point > 0) != (file.comma > 0):
		return file.winner()
	case !commas && b.separator != ';': // semicolons are the custom where 1.234 is a thousand and more
		return decimalPoint
	}
	return unknownMark
}
