package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/pkg/errors"
)

// cells is one column's values, read as numbers as far as they go.
type cells struct {
	column
	marks  missingMarks
	rows   []int     // the table's row of each value; nil if all are here
	text   []string  // nil for a binary format
	values []float64 // NaN where a value is missing or is no number

	numeric, other int // how many values are numbers, and how many are neither that nor missing
	firstOther     int
	doubt          error // why the numbers cannot be trusted
}

// cellsOf reads the given rows of a column, or all if rows is nil.
func (r *reader) cellsOf(col column, rows []int) *cells {
	c := &cells{column: col, marks: r.marks, rows: rows}
	if col.readText != nil {
		if c.text = col.readText(); rows != nil {
			c.text = pick(c.text, rows)
		}
		c.values = make([]float64, len(c.text))
		c.parseNumbers()
	} else if c.values = col.readNumbers(); rows != nil {
		c.values = pick(c.values, rows)
	}
	c.tally()
	return c
}

func (c *cells) parseNumbers() {
	var votes markVotes
	var symbol rune
	ambiguous := -1
	withComma := make([]float64, len(c.text))
	for i, cell := range c.text {
		n := parseNumber(cell)
		c.values[i], withComma[i] = n.point, n.comma
		votes.add(n)
		if ambiguous < 0 && n.ambiguous() {
			ambiguous = i
		}
		if symbol == 0 {
			symbol = n.symbol
		} else if n.symbol != 0 && n.symbol != symbol && c.doubt == nil {
			c.doubt = c.errorAt(i, "but earlier values are in %c: use one unit", symbol)
		}
	}
	mark := votes.winner()
	if c.source.forced || mark == unknownMark && ambiguous >= 0 {
		mark = c.source.decimal()
	}
	if mark == unknownMark && ambiguous >= 0 {
		n := parseNumber(c.text[ambiguous])
		c.doubt = c.errorAt(ambiguous, "which is %v with --decimal . and %v with --decimal , so say which", n.point, n.comma)
	}
	if mark == decimalComma {
		c.values = withComma
	}
}

func (c *cells) tally() {
	c.numeric, c.other = 0, 0
	for i, value := range c.values {
		switch {
		case len(c.marks.numbers) > 0 && c.marks.numbers[value]:
			c.values[i] = math.NaN()
		case !math.IsNaN(value):
			c.numeric++
		case c.text != nil && !c.marks.amongNumbers(c.text[i]):
			if c.other++; c.other == 1 {
				c.firstOther = i
			}
		}
	}
}

func (c *cells) mostlyNumeric() bool { return c.numeric > 0 && c.numeric >= c.other }

// parseTimes reads the values again, as ISO 8601 times in seconds. A time with no zone is in UTC.
func (c *cells) parseTimes() {
	for i := range c.text {
		c.values[i] = parseTime(c.text[i])
	}
	c.doubt = nil
	c.tally()
}

func parseTime(text string) float64 {
	if len(text) < len(time.DateOnly) || text[4] != '-' && text[4] != '/' || leadingDigits(text) != 4 {
		return math.NaN()
	}
	date := "2006" + text[4:5] + "01" + text[4:5] + "02"
	if len(text) > len(date) && (text[len(date)] == 'T' || text[len(date)] == ' ') {
		date += text[len(date) : len(date)+1]
	}
	for _, clock := range []string{"", "15:04:05", "15:04:05Z07:00", "15:04", "15:04Z07:00", "15:04:05Z0700", "15:04:05Z07"} {
		if t, err := time.Parse(date+clock, text); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	return math.NaN()
}

// checkNumbers fails unless every value is a finite number or missing. The message ends "but " + expected.
func (c *cells) checkNumbers(expected string) error {
	if c.other > 0 {
		if n := parseNumber(c.text[c.firstOther]); math.IsNaN(n.point) != math.IsNaN(n.comma) {
			return c.errorAt(c.firstOther, "but its decimal mark is not the one that the other values have, or that --decimal gives")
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
	case c.text == nil && math.IsNaN(c.values[i]), c.text != nil && c.marks.amongText(c.text[i]):
		return ""
	case c.text != nil && math.IsNaN(c.values[i]) && len(c.marks.numbers) > 0 && c.marks.numbers[parseNumber(c.text[i]).likeliest()]:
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

func (c *cells) position(i int) string {
	if c.rows != nil {
		i = c.rows[i]
	}
	return c.source.position(i)
}

// errorAt returns an error that starts with where value i is and what it holds.
func (c *cells) errorAt(i int, format string, args ...any) error {
	return errors.Errorf("%s: %s holds %s, %s", c.position(i), describeColumn(c.name), quote(c.spelling(i)), fmt.Sprintf(format, args...))
}

// subject starts a message about the whole column.
func (c *cells) subject() string { return c.source.path + ": " + describeColumn(c.name) }
