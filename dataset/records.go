package dataset

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/pkg/errors"
)

// noSeparator stands in for the separator of a table with one column.
const noSeparator = '\x1f'

// record is one row of a delimited file, with its cells trimmed.
type record struct {
	line  int
	cells []string
}

// filled counts the cells that are not blank.
func (r record) filled() int { return countFunc(r.cells, func(cell string) bool { return cell != "" }) }

func (r record) numbers() int { return countFunc(r.cells, isNumber) }

// extent is the width without trailing blanks.
func (r record) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// cell is blank past the end of the record.
func (r record) cell(index int) string {
	if index >= len(r.cells) {
		return ""
	}
	return r.cells[index]
}

// lead returns the first cell that is not blank.
func (r record) lead() (index int, cell string) {
	index = max(0, slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }))
	return index, r.cell(index)
}

func (r record) isComment() bool { return strings.HasPrefix(r.cell(0), "#") }

func countFunc[T any](values []T, matches func(T) bool) int {
	n := 0
	for _, value := range values {
		if matches(value) {
			n++
		}
	}
	return n
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes = true                    // for 5" disk
	reader.TrimLeadingSpace = separator != '\t' // which also makes a run of spaces one separator
	return reader
}

// trimLines prepares text whose separator is any run of spaces and tabs.
func trimLines(text string) string {
	var trimmed strings.Builder
	trimmed.Grow(len(text) + 1)
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.ReplaceAll(strings.TrimSpace(line), "\t", " "))
		trimmed.WriteByte('\n')
	}
	return trimmed.String()
}

// records yields the rows of text, blank ones included, and ends after an error.
func records(path, text string, separator rune) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		reader := newCSVReader(text, separator)
		for {
			start := reader.InputOffset()
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(record{}, errors.Wrap(err, path))
				return
			}
			line, _ := reader.FieldPos(0)
			if swallowsLines(cells, text[start:reader.InputOffset()], separator) {
				yield(record{}, errors.Errorf("%s:%d: a quotation mark opens a value and does not close it at the value's end", path, line))
				return
			}
			for i, cell := range cells {
				cells[i] = strings.TrimFunc(cell, isPadding)
			}
			if !yield(record{line, cells}, nil) {
				return
			}
		}
	}
}

// swallowsLines reports a value that runs past its line only because lazy quoting forgave it.
func swallowsLines(cells []string, raw string, separator rune) bool {
	if !strings.Contains(raw, `"`) || !slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		return false
	}
	strict := newCSVReader(raw, separator)
	strict.LazyQuotes = false
	_, err := strict.Read()
	return err != nil
}

// isPadding includes the byte-order mark, which joining two files leaves inside the text.
func isPadding(char rune) bool { return unicode.IsSpace(char) || char == '\ufeff' || char == '\u200b' }
