package table

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/internal/literal"
)

// Reader reads the rows of CSV and its kin, and passes over everything else.
type Reader struct {
	Config
	layout
	records *recordReader
	done    bool

	rows        int // so far
	first       record
	totalIsData bool // a row of data starts with a word such as "total"
	// held is notes if the file ends with it, and data if more data follows.
	held []record

	blank, blankInside         lineCount // rows such as ",,,": all, and those with data below them
	commentedOut, likeComments lineCount

	// The first chunk settles these for the others.
	start, end int // of the columns in use
	decimal    func() literal.Mark
}

// chunk is the rows that one Read has gathered.
type chunk struct {
	packed []Packed
	lines  []int
	bytes  int
}

// NewReader guesses the layout from the first rows.
func NewReader(lines *Lines, config Config) (*Reader, error) {
	separator := config.chooseSeparator(lines.Sample())
	l, err := config.findLayout(lines, separator)
	if err != nil {
		return nil, err
	}
	lines.Restart()
	return &Reader{Config: config, layout: l, records: newRecordReader(lines, separator)}, nil
}

// Read returns the next rows, at least one, or io.EOF.
func (r *Reader) Read(limit Limit) (*Table, error) {
	c := &chunk{packed: make([]Packed, r.width)}
	for !r.done && !limit.Reached(len(c.lines), c.bytes) {
		row, err := r.records.next()
		if errors.Is(err, io.EOF) {
			r.done = true
			r.warnOfSkipped()
			break
		}
		if err == nil && row.line >= r.firstLine {
			err = r.take(c, row)
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case r.rows == 0:
		return nil, errNoRows(r.Path)
	case len(c.lines) == 0:
		return nil, io.EOF
	}
	return r.table(c), nil
}

func (r *Reader) take(c *chunk, row record) error {
	const mostNotes = 1000
	blank := row.filled() == 0
	switch {
	case blank && (!r.KeepBlank || !r.fits(row)):
		r.blank.add(row.line)
	case r.repeatsHeader(row):
		r.Warn("%s:%d: skipped a repeat of the header", r.Path, row.line)
	case r.isCommentLine(row):
	case r.rows > 0 && len(r.held) < mostNotes && r.couldBeFooter(row):
		r.held = append(r.held, row)
	default:
		for _, data := range r.held {
			if err := r.add(c, data); err != nil {
				return err
			}
		}
		r.held = r.held[:0]
		return r.add(c, row)
	}
	return nil
}

func (r *Reader) add(c *chunk, row record) error {
	if !r.fits(row) {
		return r.errWidth(r.Path, row)
	}
	index, lead := row.lead()
	if inMargin := r.decimal != nil && lead != "" && (index < r.start || row.extent() > r.end); inMargin {
		r.Warn("%s: left out values beside the table, in a column with no name that starts empty", r.Path)
	}
	if r.rows == 0 {
		r.first = row
	}
	r.rows++
	r.totalIsData = r.totalIsData || isTotal(lead)
	r.blankInside = r.blank
	for i := range c.packed {
		c.packed[i].Add(row.cell(i))
		c.bytes += 4 + len(row.cell(i))
	}
	c.lines = append(c.lines, row.line)
	return r.CheckSize(len(c.lines), r.width)
}

func (r *Reader) table(c *chunk) *Table {
	names := r.names()
	if r.decimal == nil {
		r.start, r.end = r.usedColumns(names, c.packed)
		r.decimal = sync.OnceValue(func() literal.Mark { return r.decimalOfFile(c.packed) })
	}
	t := &Table{Named: r.header != nil, Lines: c.lines, Decimal: r.decimal, Custom: customaryMark(r.separator)}
	t.Format = describeSeparator(r.separator) + ", no header"
	if t.Named {
		t.Format = describeSeparator(r.separator) + ", with a header"
	}
	units := record{cells: r.units}
	for i := r.start; i < r.end; i++ {
		t.Columns = append(t.Columns, Column{Name: names[i], Units: units.cell(i), Cells: &c.packed[i]})
	}
	return t
}

// usedColumns leaves out the margins: nameless, empty columns at either side.
// It stops at a width that the training file explains, for there a blank is a missing value.
func (r *Reader) usedColumns(names []string, packed []Packed) (start, end int) {
	isMargin := func(i int) bool { return names[i] == "" && len(packed[i].bytes) == 0 }
	for end = r.width; end-start > 1; {
		switch {
		case r.header == nil && r.Training != nil && r.Training.ExplainsWidth(end-start):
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

// decimalOfFile settles numbers such as 1,234 by the file's other columns of numbers.
func (r *Reader) decimalOfFile(columns []Packed) literal.Mark {
	if r.Decimal != literal.UnknownMark {
		return r.Decimal
	}
	var file literal.Votes
	commas := false
	for _, packed := range columns {
		cells := slices.DeleteFunc(packed.Unpack(), r.Missing.AmongNumbers)
		if countCells(cells, literal.IsNumber) < len(cells) {
			continue
		}
		for _, cell := range cells {
			file.Add(literal.ParseNumber(cell))
			commas = commas || strings.Contains(cell, ",")
		}
	}
	switch {
	case (file.Point > 0) != (file.Comma > 0):
		return file.Winner()
	case !commas && r.separator != ';': // semicolons are the custom where 1.234 is a thousand and more
		return literal.Point
	}
	return literal.UnknownMark
}
