// Package delimited reads CSV and its kin. It detects the separator, titles, header, comments and closing notes.
package delimited

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/text"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// reader is the state of one read.
type reader struct {
	*frame.Request
	layout
	format string
	source frame.Source // what each frame's starts from

	rows        int // so far
	first       record
	totalIsData bool // a row of data starts with a word such as "total"
	// held is notes if the file ends with it, and data if more data follows.
	held []record

	blank, blankInside         lineCount // rows such as ",,,": all, and those with data below them
	commentedOut, likeComments lineCount
	strays, likeRows           lineCount // see checkQuotes

	// The first chunk settles these for the others.
	start, end int // of the columns in use
	decimal    func() literal.Mark
}

// chunk is the rows of one frame.
type chunk struct {
	packed []frame.Packed
	lines  []int
	bytes  int
	totals map[int]bool
}

// Read yields the rows of data, and passes over everything else.
func Read(req *frame.Request, lines *text.Lines) error {
	r := &reader{Request: req}
	r.separator = r.chooseSeparator(lines.Sample())
	r.format, r.source.SeparatorMark = describeSeparator(r.separator), separatorMarks[r.separator]
	if err := r.findLayout(recordsOf(lines, r.separator)); err != nil {
		return err
	}
	lines.Restart()
	return r.read(recordsOf(lines, r.separator))
}

func (r *reader) read(next source) error {
	for done := false; !done; {
		c := &chunk{packed: make([]frame.Packed, r.width), totals: map[int]bool{}}
		for !r.Limit.Reached(len(c.lines), c.bytes) {
			row, err := next()
			if done = errors.Is(err, io.EOF); done {
				r.warnOfSkipped()
				break
			}
			if err == nil && row.line >= r.firstLine {
				err = r.take(c, row)
			}
			if err != nil {
				return err
			}
		}
		if len(c.lines) == 0 {
			break
		}
		if err := r.Yield(r.frame(c)); err != nil {
			return err
		}
	}
	if r.rows == 0 {
		return r.ErrNoRows()
	}
	return nil
}

func (r *reader) take(c *chunk, row record) error {
	const mostNotes = 1000
	if err := r.checkQuotes(row); err != nil {
		return err
	}
	_, lead := row.lead()
	blank, every := lead == "", r.EveryRow && r.Trained.Columns != nil // only a table's model can fill a gap
	emptyLine := blank && !r.fits(row) && r.width > 1
	if every && (blank || isTotal(lead)) {
		row.cells = append(row.cells, make([]string, max(0, r.width-len(row.cells)))...)
	}
	switch {
	case blank && !every:
		r.blank.add(row.line)
	case emptyLine && (r.doubleSpaced || r.rows == 0 && r.header == nil):
	case r.repeatsHeader(row):
		r.Warn("%s:%d: skipped a repeat of the header", r.Path, row.line)
	case r.isCommentLine(row):
	case len(r.held) < mostNotes && (emptyLine || r.rows > 0 && (!every || !r.fits(row)) && r.couldBeFooter(row)):
		r.held = append(r.held, row)
	default:
		for _, data := range r.held {
			if err := r.add(c, data); err != nil {
				return err
			}
		}
		if r.held = r.held[:0]; every && (isTotal(lead) || r.rows > 0 && r.couldBeFooter(row)) {
			c.totals[len(c.lines)] = true
		}
		return r.add(c, row)
	}
	return nil
}

func (r *reader) add(c *chunk, row record) error {
	if !r.fits(row) {
		return r.errWidth(row)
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
		if c.bytes += frame.CellBytes + len(row.cell(i)); row.typed != nil {
			c.packed[i].AddTyped(row.typed[i])
		} else {
			c.packed[i].Add(row.cell(i))
		}
	}
	c.lines = append(c.lines, row.line)
	return r.CheckGrowth(frame.Extent{Rows: len(c.lines), Numbers: r.numberCount, Bytes: c.bytes})
}

var separatorMarks = map[rune]literal.Mark{',': literal.Point, ';': literal.Comma}

func (r *reader) frame(c *chunk) *frame.Frame {
	names := r.names()
	if r.decimal == nil {
		r.start, r.end = r.usedColumns(names, c.packed)
		r.decimal = sync.OnceValue(func() literal.Mark { return r.decimalOfFile(c.packed) })
	}
	t := &frame.Frame{Format: r.format + ", no header", Rows: len(c.lines)}
	if t.Named = r.header != nil; t.Named {
		t.Format = r.format + ", with a header"
	}
	source := r.source
	source.Path, source.Lines, source.Totals, source.GuessMark, source.ForcedMark = r.Path, c.lines, c.totals, r.decimal, r.Decimal
	for i := r.start; i < r.end; i++ {
		column := c.packed[i].Column(names[i], &source)
		column.Caption = record{cells: r.units}.cell(i)
		t.Columns = append(t.Columns, column)
	}
	frame.SettleNames(t.Columns)
	return t
}

// usedColumns leaves out the margins: nameless, empty columns at either side.
// It stops at a width that the training file explains, for there a blank is a missing value.
func (r *reader) usedColumns(names []string, packed []frame.Packed) (start, end int) {
	isMargin := func(i int) bool { return names[i] == "" && packed[i].IsBlank() }
	for end = r.width; end-start > 1; {
		switch {
		case r.header == nil && slices.Contains(r.Trained.Widths, end-start):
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
func (r *reader) decimalOfFile(columns []frame.Packed) literal.Mark {
	var file literal.Votes
	commas := false
	for _, packed := range columns {
		cells := slices.DeleteFunc(packed.Unpack(), r.Missing.AmongNumbers)
		if lists.Count(cells, literal.IsNumber) < len(cells) {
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
