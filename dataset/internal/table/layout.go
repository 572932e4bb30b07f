package table

import (
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// layout is where a delimited file's table starts, and how wide it is.
type layout struct {
	separator rune
	width     int
	least     int      // a row may stop here, as the columns past it are blank
	header    *record  // nil if there is none
	firstLine int      // of data
	numeric   bool     // the data has numbers
	numbers   []bool   // for each column, whether most of its values are
	units     []string // the row below the header, if that is skipped
}

func (l layout) fits(row record) bool { return len(row.cells) >= l.least && row.extent() <= l.width }

func (l layout) errWidth(path string, row record) error {
	return errors.Errorf("%s:%d: the line has %s, but the table (%s) has %s: correct the line, "+
		"or use --separator or --skip",
		path, row.line, phrase.Count(len(row.cells), "value"), describeSeparator(l.separator),
		phrase.Count(l.width, "column"))
}

func (c *Config) sample(lines *Lines, separator rune) ([]record, error) {
	var sample []record
	records := newRecordReader(lines, separator)
	for size := 0; !sampleIsFull(len(sample), size); {
		row, err := records.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if err := CheckColumns(c.Path, row.extent()); err != nil {
			return nil, err
		}
		if row.filled() > 0 {
			sample, size = append(sample, row), size+8*len(row.cells)
		}
	}
	if len(sample) == 0 {
		return nil, errNoRows(c.Path)
	}
	return sample, nil
}

func (c *Config) findLayout(lines *Lines, separator rune) (layout, error) {
	sample, err := c.sample(lines, separator)
	if err != nil {
		return layout{}, err
	}
	l := layout{separator: separator, width: commonestWidth(sample)}
	if err := CheckColumns(c.Path, l.width); err != nil {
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
		return l.fits(row) && (2*row.filled() > fullest || c.namesFeatures(row))
	})
	if start < 0 {
		return l, l.errWidth(c.Path, sample[0])
	}
	body := slices.DeleteFunc(slices.Clone(sample[start:]), func(row record) bool { return !l.fits(row) })
	l.numbers = c.numberColumns(body, l.width)
	titles, err := c.findTop(&l, sample[:start], body)
	if len(titles) > 0 {
		_, title := titles[0].lead()
		c.Warn("%s:%d: skipped %s above the table, starting with %s",
			c.Path, titles[0].line, phrase.Count(len(titles), "line"), phrase.Quote(title))
	}
	return l, err
}

func (c *Config) numberColumns(body []record, width int) []bool {
	numbers := make([]bool, width)
	for i := range numbers {
		column := c.valuesAt(i, body[1:])
		numbers[i] = 2*countCells(column, literal.IsNumber) >= max(1, len(column))
	}
	return numbers
}

// valuesAt returns a column's cells that are not missing.
func (c *Config) valuesAt(index int, rows []record) []string {
	var column []string
	for _, row := range rows {
		if !c.Missing.AmongNumbers(row.cell(index)) {
			column = append(column, row.cell(index))
		}
	}
	return column
}

// wordsForNumbers counts the cells of a row that are text in a column of numbers.
func (c *Config) wordsForNumbers(l *layout, row record) int {
	words := 0
	for i, isNumbers := range l.numbers {
		if cell := row.cell(i); isNumbers && !literal.IsNumber(cell) && !c.Missing.AmongNumbers(cell) {
			words++
		}
	}
	return words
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
