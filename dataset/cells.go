package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// cells is one column's values, read as numbers as far as they go.
type cells struct {
	column
	marks  literal.Missing
	rows   []int     // the table's row of each value; nil if all are here
	text   []string  // nil for a binary format
	values []float64 // NaN where a value is missing or is no number

	// How the numbers are written, as far as they show it.
	mark   literal.Mark
	symbol rune

	numeric, other int // how many values are numbers, and how many are neither that nor missing
	firstOther     int
	doubt          error // why the numbers cannot be trusted
}

// unparsed returns the given rows of a column, or all if rows is nil, with no text read as a number yet.
func (r *reader) unparsed(col column, rows []int) *cells {
	c := &cells{column: col, marks: r.marks.Without(col.notMissing), rows: rows}
	if col.readText != nil {
		if c.text = col.readText(); rows != nil {
			c.text = pick(c.text, rows)
		}
		c.values = slices.Repeat([]float64{math.NaN()}, len(c.text))
		return c
	}
	if c.values = col.readNumbers(); rows != nil {
		c.values = pick(c.values, rows)
	}
	c.tally()
	return c
}

// cellsOf is for a column of which nothing is known beforehand, so that its own values settle how to read it.
func (r *reader) cellsOf(col column, rows []int) *cells {
	c := r.unparsed(col, rows)
	if c.text != nil {
		c.parseNumbers()
	}
	return c
}

func (c *cells) parseNumbers() {
	var votes literal.Votes
	ambiguous := -1
	withComma := make([]float64, len(c.text))
	for i := range c.text {
		n := c.number(i)
		c.values[i], withComma[i] = n.Point, n.Comma
		votes.Add(n)
		if ambiguous < 0 && n.Ambiguous() {
			ambiguous = i
		}
		if c.symbol == 0 {
			c.symbol = n.Symbol
		} else if n.Symbol != 0 && n.Symbol != c.symbol && c.doubt == nil {
			c.doubt = c.errorAt(i, "but earlier values are in %c: use one unit", c.symbol)
		}
	}
	c.mark = votes.Winner()
	if c.source.forced || c.mark == literal.UnknownMark && ambiguous >= 0 {
		c.mark = c.source.decimal()
	}
	if c.mark == literal.UnknownMark && ambiguous >= 0 {
		c.doubt = c.errAmbiguous(ambiguous)
	}
	if c.mark == literal.Comma {
		c.values = withComma
	}
	c.tally()
}

func (c *cells) errAmbiguous(i int) error {
	n := literal.ParseNumber(c.text[i])
	return c.errorAt(i, "which is %v with --decimal . and %v with --decimal , so say which", n.Point, n.Comma)
}

func (c *cells) parseTimes(order literal.DateOrder) {
	for i, cell := range c.text {
		c.values[i] = literal.ParseTime(cell, order)
	}
	c.doubt = nil
	c.tally()
}

func (c *cells) tally() {
	c.numeric, c.other = 0, 0
	for i, value := range c.values {
		switch {
		case c.marks.HasNumber(value):
			c.values[i] = math.NaN()
		case !math.IsNaN(value):
			c.numeric++
		case c.text != nil && !c.marks.AmongNumbers(c.text[i]):
			if c.other++; c.other == 1 {
				c.firstOther = i
			}
		}
	}
}

func (c *cells) mostlyNumeric() bool { return c.numeric > 0 && c.numeric >= c.other }

// checkNumbers fails unless every value is a finite number or missing. The message ends "but " + expected.
func (c *cells) checkNumbers(expected string) error {
	if c.other > 0 {
		if n := literal.ParseNumber(c.text[c.firstOther]); math.IsNaN(n.Point) != math.IsNaN(n.Comma) {
			return c.errorAt(c.firstOther,
				"but its decimal mark is not the one that the other values have, or that --decimal gives")
		}
		return c.errorAt(c.firstOther, "but %s", expected)
	}
	if i := slices.IndexFunc(c.values, func(value float64) bool { return math.IsInf(value, 0) }); i >= 0 {
		return c.errorAt(i, "which is infinite: correct it, or name it with --missing")
	}
	return c.doubt
}

// category returns a value as text, and "" for a missing one.
func (c *cells) category(i int) string {
	switch {
	case c.text == nil && math.IsNaN(c.values[i]), c.text != nil && c.marks.AmongText(c.text[i]):
		return ""
	case c.text != nil && math.IsNaN(c.values[i]) && c.marks.SpellsNumber(c.text[i]):
		return ""
	}
	return c.spelling(i)
}

func (c *cells) spelling(i int) string {
	if c.text != nil {
		return c.text[i]
	}
	if value := c.values[i]; math.Abs(value) < 1e15 && isWhole(value) {
		return strconv.FormatInt(int64(value), 10)
	}
	return strconv.FormatFloat(c.values[i], 'g', -1, 64)
}

// row returns the frame's row of value i.
func (c *cells) row(i int) int {
	if c.rows != nil {
		return c.rows[i]
	}
	return i
}

func (c *cells) position(i int) string { return c.source.position(c.row(i)) }

// errorAt returns an error that starts with where value i is and what it holds.
func (c *cells) errorAt(i int, format string, args ...any) error {
	return errors.Errorf("%s: %s holds %s, %s",
		c.position(i), describeColumn(c.name), phrase.Quote(c.spelling(i)), fmt.Sprintf(format, args...))
}

// subject starts a message about the whole column.
func (c *cells) subject() string { return c.source.path + ": " + describeColumn(c.name) }

func (c *cells) number(i int) literal.Number {
	if c.typed == nil || !c.typed[c.row(i)] {
		return literal.ParseNumber(c.text[i])
	}
	value, err := strconv.ParseFloat(c.text[i], 64)
	if err != nil && !math.IsInf(value, 0) {
		value = math.NaN()
	}
	return literal.Number{Point: value, Comma: value}
}
