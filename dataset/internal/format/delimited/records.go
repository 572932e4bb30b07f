package delimited

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset/cell"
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
	typed []cell.Value // the same as a sheet has them
	// stray is set if a quotation mark was taken as text, and sloppy if one may have hidden a separator.
	stray, sloppy bool
}

// A source yields records, even blank ones, and then io.EOF.
type source func() (record, error)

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
	lines     *text.Lines
	separator rune
	csv       *csv.Reader
	raw       []byte   // the lines of the record being read
	given     int      // how much of raw the csv.Reader has had
	again     []string // lines that a stray quote had swallowed
}

func recordsOf(lines *text.Lines, separator rune) source {
	r := &recordReader{lines: lines, separator: separator}
	r.csv = newCSVReader(r, separator)
	return r.next
}

// addLine appends the next line to raw.
func (r *recordReader) addLine() error {
	line, ok := "", len(r.again) > 0
	if ok {
		line, r.again = r.again[0], r.again[1:]
	} else if line, ok = r.lines.Next(); !ok {
		return cmp.Or(r.lines.Err(), io.EOF)
	}
	if r.separator == ' ' {
		line = unifySpaces(line)
	}
	r.raw = append(append(r.raw, line...), '\n')
	return nil
}

// Read hands the csv.Reader one line at a time, so that raw is just one record.
func (r *recordReader) Read(buffer []byte) (int, error) {
	if r.given == len(r.raw) {
		if len(r.raw) > text.MaxLineBytes {
			return 0, io.EOF // which leaves the quote open
		}
		if err := r.addLine(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, r.raw[r.given:])
	r.given += n
	return n, nil
}

func (r *recordReader) next() (row record, err error) {
	r.raw, r.given = r.raw[:0], 0
	if err := r.addLine(); err != nil {
		return row, err
	}
	if row.line = r.lines.Number() - len(r.again); len(r.raw) == 1 {
		return row, nil
	}
	if row.cells, err = r.csv.Read(); err != nil {
		return row, err
	}
	for i := 0; i < len(row.cells) && !row.stray; i++ {
		value := row.cells[i]
		if breaks := strings.Contains(value, "\n"); breaks || strings.Contains(value, `"`) && strings.ContainsRune(value, r.separator) {
			quoted := bytes.Contains(r.raw, []byte(`"`+strings.ReplaceAll(value, `"`, `""`)+`"`))
			row.stray, row.sloppy = breaks && !quoted, row.sloppy || !quoted
		}
	}
	if row.stray { // the value ran past its line only because lazy quoting forgave it
		lines := strings.Split(strings.TrimSuffix(string(r.raw), "\n"), "\n")
		row.cells, r.again = strings.Split(lines[0], string(r.separator)), append(lines[1:], r.again...)
	}
	for i, value := range row.cells {
		row.cells[i] = literal.Trim(value)
	}
	return row, nil
}
