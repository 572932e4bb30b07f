package delimited

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// checkQuotes finds a quotation mark that has swallowed a separator or a line.
func (r *reader) checkQuotes(row record) error {
	const mostStrays = 1000 // each may have been looked for far ahead
	if row.stray {
		r.strays.add(row.line)
	}
	if (row.stray || row.sloppy) && len(row.cells) != r.width || r.strays.count > mostStrays && r.separator != '\t' {
		return errors.Errorf("%s:%d: a quotation mark opens a value and does not close it at the value's end", r.Path, row.line)
	}
	if row.typed != nil || !slices.ContainsFunc(row.cells, func(value string) bool { return strings.Contains(value, "\n") }) {
		return nil
	}
	// Two stray marks make a valid value of all that lies between them. Most of its lines are then rows of the table.
	sure, separator := r.numberCount > 0, string(r.separator)
	lines, rows := 0, 0
	for line := range strings.SplitSeq(strings.Join(row.cells, separator), "\n") {
		own := record{cells: lists.Map(strings.Split(line, separator), literal.Trim)}
		if lines += min(1, own.filled()); len(own.cells) == r.width {
			rows, sure = rows+1, sure && r.wordsForNumbers(own) == 0
		}
	}
	if rows < 2 || 2*rows <= lines || r.width == 1 {
		return nil
	}
	if sure {
		return errors.Errorf("%s:%d: a quotation mark opens a value that takes in the next rows: remove it, or double it inside quotes", r.Path, row.line)
	}
	r.likeRows.add(row.line)
	return nil
}
