package delimited

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/text"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// noSeparator stands in for the separator of a table with one column.
const noSeparator = '\x1f'

// record is one row of a delimited file, with its cells trimmed.
type record struct {
	line  int
	cells []string
}

// filled counts the cells that are not blank.
func (r record) filled() int {
	return lists.Count(r.cells, func(cell string) bool { return cell != "" })
}

func (r record) numbers() int { return lists.Count(r.cells, literal.IsNumber) }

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

func newCSVReader(content io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(content)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes = true                    // for 5" disk
	reader.TrimLeadingSpace = separator != '\t' // which also makes a run of spaces one separator
	return reader
}

// unifySpaces prepares a line whose separator is any run of spaces and tabs.
func unifySpaces(line string) string { return strings.ReplaceAll(strings.TrimSpace(line), "\t", " ") }

// recordReader cuts lines into records.
type recordReader struct {
	path      string
	lines     *text.Lines
	separator rune
	csv       *csv.Reader
	raw       []byte // the lines of the record being read
	given     int    // how much of raw the csv.Reader has had
	firstLine int
}

func newRecordReader(path string, lines *text.Lines, separator rune) *recordReader {
	r := &recordReader{path: path, lines: lines, separator: separator}
	r.csv = newCSVReader(r, separator)
	return r
}

// Read hands the csv.Reader one line at a time, so that raw is just one record.
func (r *recordReader) Read(buffer []byte) (int, error) {
	for r.given == len(r.raw) {
		line, ok := r.lines.Next()
		if !ok {
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		if r.separator == ' ' {
			line = unifySpaces(line)
		}
		switch {
		case len(r.raw) > text.MaxLineBytes:
			return 0, r.errOpenQuote()
		case len(r.raw) > 0:
		case line == "":
			continue
		default:
			r.firstLine = r.lines.Number()
		}
		r.raw = append(append(r.raw, line...), '\n')
	}
	n := copy(buffer, r.raw[r.given:])
	r.given += n
	return n, nil
}

// next returns the next row, even one of blanks, or io.EOF.
func (r *recordReader) next() (record, error) {
	r.raw, r.given = r.raw[:0], 0
	cells, err := r.csv.Read()
	if err != nil {
		return record{}, err
	}
	if swallowsLines(cells, r.raw, r.separator) {
		return record{}, r.errOpenQuote()
	}
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, literal.IsPadding)
	}
	return record{r.firstLine, cells}, nil
}

func (r *recordReader) errOpenQuote() error {
	return errors.Errorf("%s:%d: a quotation mark opens a value and does not close it at the value's end",
		r.path, r.firstLine)
}

// swallowsLines reports a value that runs past its line only because lazy quoting forgave it.
func swallowsLines(cells []string, raw []byte, separator rune) bool {
	hasBreak := func(cell string) bool { return strings.Contains(cell, "\n") }
	if !bytes.ContainsRune(raw, '"') || !slices.ContainsFunc(cells, hasBreak) {
		return false
	}
	strict := newCSVReader(bytes.NewReader(raw), separator)
	strict.LazyQuotes = false
	_, err := strict.Read()
	return err != nil
}
