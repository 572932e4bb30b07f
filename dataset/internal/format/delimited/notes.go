package delimited

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// repeatsHeader leaves alone a header of numbers that the user had to point out, since data can equal it.
func (r *reader) repeatsHeader(row record) bool {
	return r.header != nil && slices.Equal(row.cells, r.header.cells) &&
		(r.Header == "" || row.numbers() < row.filled())
}

// isCommentLine tells a comment from data that starts with a value such as #ff0000 or "# 12".
func (r *reader) isCommentLine(row record) bool {
	lead := row.cell(0)
	spaced := lead == "#" && r.separator == ' ' || strings.HasPrefix(lead, "# ")
	switch {
	case !spaced:
		return row.isComment() && !r.fits(row) && row.numbers() == 0
	case !r.fits(row) || r.width == 1 && r.numbers[0]:
		return true
	case r.wordsForNumbers(row) > 0:
		if row.numbers() > 0 {
			r.commentedOut.add(row.line)
		}
		return true
	}
	r.likeComments.add(row.line)
	return false
}

func (r *reader) couldBeFooter(row record) bool {
	index, lead := row.lead()
	switch {
	case r.fits(row) && row.filled() > 1 && !isTotal(lead):
		return false
	case r.width == 1 || literal.IsNumber(lead) || r.Missing.AmongNumbers(lead):
		return false
	case literal.IsTime(lead) && literal.IsTime(r.first.cell(index)):
		return false
	case isTotal(lead):
		return r.rows > 1 && !r.totalIsData && !r.isCategory(lead)
	case !r.fits(row):
		return row.filled() == 1 || r.numeric && row.numbers() == 0
	}
	return row.filled() == 1 && (r.first.cell(index) == "" || isQuantity(r.first.cell(index)))
}

func isTotal(cell string) bool {
	switch strings.ToLower(strings.TrimSuffix(cell, ":")) {
	case "total", "totals", "grand total", "sum", "summe", "gesamt":
		return true
	}
	return false
}

// lineCount counts lines of one kind, for a warning.
type lineCount struct{ first, count int }

func (n *lineCount) add(line int) {
	n.first = cmp.Or(n.first, line)
	n.count++
}

func (r *reader) warnOf(lines lineCount, format, noun string) {
	if lines.count > 0 {
		r.Warn("%s:%d: "+format, r.Path, lines.first, phrase.Count(lines.count, noun))
	}
}

func (r *reader) warnOfSkipped() {
	if r.held = slices.DeleteFunc(r.held, func(row record) bool { return row.filled() == 0 }); len(r.held) > 0 {
		_, lead := r.held[0].lead()
		r.Warn("%s:%d: skipped %s below the table, starting with %s",
			r.Path, r.held[0].line, phrase.Count(len(r.held), "line"), phrase.Quote(lead))
	}
	if r.Later {
		r.warnOf(r.blankInside, "skipped %s, with no prediction", "empty row")
	}
	r.warnOf(r.strays, "took the quotation marks as text in %s, where one opens a value and does not close it", "row")
	r.warnOf(r.likeRows, "read %s with a quoted value of several lines that could be rows: check the quotation marks", "row")
	r.warnOf(r.commentedOut, "skipped %s commented out with #", "row")
	r.warnOf(r.likeComments, "read %s with # in front as data, since the values fit the table", "row")
}
