package infer

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
)

// Cells is one column's values, read as numbers as far as they go.
type Cells struct {
	*frame.Column
	*phrase.Warnings
	Missing literal.Missing
	Raw     []string  // nil for a column of Numbers
	Values  []float64 // NaN where a value is missing or is no number

	// How the values are written, as far as they show it.
	Mark   literal.Mark
	Symbol rune
	Layout literal.Layout
	// With a Clock, the numbers are durations in seconds. With Truths, True is 1 and False is 0.
	Clock  literal.Clock
	Truths bool

	// Numeric counts the numbers, and Other the values that are neither numbers nor missing.
	Numeric, Other int
	FirstOther     int

	rows     []int    // the frame's row of each value; nil if all are here
	doubt    error    // why the numbers cannot be trusted
	distinct []string // cached, as are uses
	uses     map[string]int
}

// Unparsed returns the given rows of a column, or all if rows is nil, with no text read as a number yet.
// notMissing lists those of the user's marks for a missing value that are ordinary values in this column.
func Unparsed(req *frame.Request, col *frame.Column, rows []int, notMissing ...string) *Cells {
	c := &Cells{Column: col, Warnings: &req.Warnings, Missing: req.Missing.Without(notMissing), rows: rows}
	if col.Verbatim {
		c.Missing = literal.NoMarks
	}
	if col.Text != nil {
		c.Raw = subset(col.Text(), rows)
		c.Values = slices.Repeat([]float64{math.NaN()}, len(c.Raw))
	} else {
		c.Values = subset(col.Numbers(), rows)
		c.Tally()
	}
	return c
}

func subset[T any](values []T, rows []int) []T {
	if rows == nil {
		return values
	}
	return dense.Pick(values, rows)
}

// Parse reads any text as numbers, with the decimal mark that the column's own values suggest. It returns c.
func (c *Cells) Parse() *Cells {
	if c.Raw == nil {
		return c
	}
	var votes literal.Votes
	ambiguous := -1
	withComma := make([]float64, len(c.Raw))
	for i := range c.Raw {
		n := c.Number(i)
		c.Values[i], withComma[i] = n.Point, n.Comma
		votes.Add(n)
		if ambiguous < 0 && n.Ambiguous() {
			ambiguous = i
		}
		if c.Symbol == 0 {
			c.Symbol = n.Symbol
		} else if n.Symbol != 0 && n.Symbol != c.Symbol && c.doubt == nil {
			c.doubt = c.ErrorAt(i, "but earlier values are in %c: use one unit", c.Symbol)
		}
	}
	if c.Mark = cmp.Or(c.Source.ForcedMark, votes.Winner()); c.Mark == literal.UnknownMark && ambiguous >= 0 {
		if c.Source.GuessMark == nil {
			c.Mark = literal.Point
		} else if c.Mark = c.Source.GuessMark(); c.Mark == literal.UnknownMark {
			c.doubt = c.AmbiguityAt(ambiguous)
		}
	}
	if c.Mark == literal.Comma {
		c.Values = withComma
	}
	c.Tally()
	return c
}

// Type returns the one that the source declares for value i.
func (c *Cells) Type(i int) cell.Type {
	switch {
	case c.Types != nil:
		return c.Types[c.row(i)]
	case c.Raw == nil:
		return cell.Float
	}
	return cell.Text
}

// Number returns text i as a number, with each decimal mark.
func (c *Cells) Number(i int) literal.Number {
	var value float64
	switch text := c.Raw[i]; {
	case c.Clock != "" && literal.ParseNumber(text).Point == 0:
	case c.Clock != "" && c.Type(i).IsNumber():
		value = c.ticks(i)
	case c.Clock != "":
		value = literal.ParseDuration(text, c.Clock)
	case c.Type(i).IsNumber():
		value, _ = strconv.ParseFloat(text, 64)
	case c.Truths && literal.Truth(text) >= 0:
		value = float64(literal.Truth(text))
	default:
		return literal.ParseNumber(text)
	}
	return literal.Number{Point: value, Comma: value}
}

// ticks returns the seconds that number i stands for, or NaN if the format has no unit for them.
func (c *Cells) ticks(i int) float64 {
	const microseconds = 1e6 // finer digits are rounding
	count := literal.ParseNumber(c.Raw[i]).Point
	return math.Round(count*cmp.Or(c.Source.Tick, math.NaN())*microseconds) / microseconds
}

// moment returns the time that number i stands for. Milliseconds that would all fall in early 1970 are seconds.
func (c *Cells) moment(i int) float64 {
	const day, soon, millennium = 86400, 1e7, 3e10
	switch seconds := c.ticks(i); {
	case math.Abs(seconds) > millennium:
		return math.NaN()
	case c.Source.Tick < 1 && math.Abs(seconds) < soon && math.Mod(seconds, day) != 0:
		return math.Round(seconds / c.Source.Tick)
	default:
		return c.Source.Epoch + seconds
	}
}

// ParseTimes reads the text as seconds since 1970.
func (c *Cells) ParseTimes(layout literal.Layout) {
	for i, text := range c.Raw {
		if c.Values[i] = literal.ParseTime(text, layout); c.Source.Tick > 0 && literal.IsNumber(text) {
			c.Values[i] = c.moment(i)
		}
	}
	c.Layout, c.doubt = layout, nil
	c.Tally()
}

// Tally applies the user's marks to Values and counts them. Call it after changing Values.
func (c *Cells) Tally() {
	c.Numeric, c.Other, c.distinct, c.uses = 0, 0, nil, nil
	for i, value := range c.Values {
		switch {
		case c.Missing.HasNumber(value):
			c.Values[i] = math.NaN()
		case !math.IsNaN(value):
			c.Numeric++
		case c.Raw != nil && !c.Missing.AmongNumbers(c.Raw[i]) && !c.Source.Totals[c.row(i)]:
			if c.Other++; c.Other == 1 {
				c.FirstOther = i
			}
		}
	}
}

// MostlyNumeric reports whether at least half of the values that are not missing are numbers.
func (c *Cells) MostlyNumeric() bool { return c.Numeric > 0 && c.Numeric >= c.Other }

// CheckNumbers fails unless every value is a finite number or missing. The format says what was expected.
func (c *Cells) CheckNumbers(format string, args ...any) error {
	if c.Other > 0 {
		if n := literal.ParseNumber(c.Raw[c.FirstOther]); math.IsNaN(n.Point) != math.IsNaN(n.Comma) && c.Clock == "" {
			return c.ErrorAt(c.FirstOther,
				"but its decimal mark is not the one that the other values have, or that %s gives", option.Decimal)
		}
		if zone := literal.UnknownZone(c.Raw[c.FirstOther]); zone != "" {
			return c.ErrorAt(c.FirstOther, "but %s is not a known time zone: write its offset, such as +05:30", zone)
		}
		return c.ErrorAt(c.FirstOther, "but "+format, args...)
	}
	if i := slices.IndexFunc(c.Values, func(value float64) bool { return math.IsInf(value, 0) }); i >= 0 {
		return c.ErrorAt(i, "which is infinite: correct it, or name it with %s", option.Missing)
	}
	return c.doubt
}

// Category returns value i as text, and "" if it is missing.
func (c *Cells) Category(i int) string {
	noNumber := math.IsNaN(c.Values[i])
	if c.Raw == nil && noNumber ||
		c.Raw != nil && (c.Missing.AmongText(c.Raw[i]) || noNumber && c.Missing.SpellsNumber(c.Raw[i])) {
		return ""
	}
	return c.Spelling(i)
}

// Spelling returns value i as the file has it.
func (c *Cells) Spelling(i int) string {
	if c.Raw != nil {
		return c.Raw[i]
	}
	if value := c.Values[i]; math.Abs(value) < 1e15 && IsWhole(value) {
		return strconv.FormatInt(int64(value), 10)
	}
	return strconv.FormatFloat(c.Values[i], 'g', -1, 64)
}

// row returns the frame's row of value i.
func (c *Cells) row(i int) int {
	if c.rows != nil {
		return c.rows[i]
	}
	return i
}

// Position returns where value i is, for a message.
func (c *Cells) Position(i int) string { return c.Source.Position(c.row(i)) }

// Subject starts a message about the whole column.
func (c *Cells) Subject() string { return c.Source.Path + ": " + phrase.Column(c.Name) }

// ErrorAt returns an error that starts with where value i is and what it holds.
func (c *Cells) ErrorAt(i int, format string, args ...any) error {
	where := []any{c.Position(i), phrase.Column(c.Name), phrase.Quote(c.Spelling(i))}
	return phrase.Errorf("%s: %s holds %s, "+format, append(where, args...)...)
}

// AmbiguityAt returns the error for a number such as 1,234 whose decimal mark nothing settles.
func (c *Cells) AmbiguityAt(i int) error {
	n := literal.ParseNumber(c.Raw[i])
	return c.ErrorAt(i, `which is %v if %s is "." and %v if it is ",", so say which`, n.Point, option.Decimal, n.Comma)
}

// IsWhole reports whether a value is a whole number.
func IsWhole(value float64) bool { return value == math.Trunc(value) }

func allWhole(values []float64) bool { return lists.Count(values, IsWhole) == len(values) }
