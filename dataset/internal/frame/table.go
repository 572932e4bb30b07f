package frame

import (
	"slices"
	"strings"
	"sync"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/internal/literal"
)

// A Table takes the rows of a format that names its columns and declares its types, and yields them as frames.
type Table struct {
	*Request
	Format string
	Source Source // of each frame, which fills in the path and the rows' places
	Names  []string

	packed         []Packed
	lines          []int
	rows, bytes    int // since the last frame
	numbers, total int // the most in one row; of rows
}

// Insert adds a column, which is missing in the rows so far.
func (t *Table) Insert(at int, name string) error {
	t.Names, t.packed = slices.Insert(t.Names, at, name), slices.Insert(t.packed, at, Packed{})
	for range t.rows {
		t.packed[at].AddTyped(cell.Value{})
	}
	t.bytes += CellBytes * t.rows
	return t.CheckColumns(len(t.Names))
}

// Add takes a cell for each column. The line is 0 in a format that has none.
func (t *Table) Add(line int, row []cell.Value) error {
	numbers := 0
	for i, v := range row {
		t.packed[i].AddTyped(v)
		if t.bytes += CellBytes + len(v.Text); v.Type.IsNumber() {
			numbers++
		}
	}
	if t.rows, t.total, t.numbers = t.rows+1, t.total+1, max(t.numbers, numbers); line > 0 {
		t.lines = append(t.lines, line)
	}
	if t.Limit.Reached(t.rows, t.bytes) {
		return t.flush()
	}
	return t.CheckGrowth(Extent{Rows: t.rows, Numbers: t.numbers, Bytes: t.bytes})
}

// Close yields the last rows.
func (t *Table) Close() error {
	switch {
	case t.total == 0 || len(t.Names) == 0:
		return t.ErrNoRows()
	case t.rows == 0:
		return nil
	}
	return t.flush()
}

func (t *Table) flush() error {
	source := t.Source
	source.Path, source.Lines, source.First, source.ForcedMark = t.Path, t.lines, t.total-t.rows, t.Decimal
	f := &Frame{Format: t.Format, Rows: t.rows, Named: true}
	source.GuessMark = sync.OnceValue(func() literal.Mark { return MarkOfText(f.Columns) })
	for i, name := range t.Names {
		f.Columns = append(f.Columns, t.packed[i].Column(literal.Trim(strings.ToValidUTF8(name, "\ufffd")), &source))
	}
	SettleNames(f.Columns)
	t.packed, t.lines, t.rows, t.bytes = make([]Packed, len(t.Names)), nil, 0, 0
	return t.Yield(f)
}

// MarkOfText settles 1.234 in a table with no separator to go by: it is a fraction, unless some text is a number with a comma.
func MarkOfText(columns []Column) literal.Mark {
	hasComma := func(text string) bool { return strings.Contains(text, ",") && literal.IsNumber(text) }
	if slices.ContainsFunc(columns, func(c Column) bool { return slices.ContainsFunc(c.Text(), hasComma) }) {
		return literal.UnknownMark
	}
	return literal.Point
}
