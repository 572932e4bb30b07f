package dataset

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mercer/mercer/internal/literal"
)

// This file remembers how the training file wrote its numbers, and reads later files by that.
// A value depends only on its own cell, so a row is encoded alike whatever rows come with it.

// fitNotation records the range, decimal mark and symbol of a column of numbers.
func fitNotation(col *Column, c *cells) error {
	col.Range = rangeOf(c.values)
	if c.mark != literal.UnknownMark {
		col.Decimal = string(c.mark)
	}
	if c.symbol != 0 {
		col.Symbol = string(c.symbol)
	}
	for i := 0; c.symbol == '%' && i < len(c.text); i++ {
		if math.Abs(c.values[i]) > 1 && c.number(i).Symbol == 0 {
			return c.errorAt(i, "but other values have a %% sign: write it in all, or in none")
		}
	}
	return nil
}

// shareDecimalMark gives the columns that showed no mark the one of the others, or else of the separator.
func shareDecimalMark(columns []Column, custom literal.Mark) {
	mark := string(cmp.Or(custom, literal.Point))
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Decimal != "" }); i >= 0 {
		mark = columns[i].Decimal
	}
	for i, col := range columns {
		if col.Range != nil && col.Kind != kindTime {
			columns[i].Decimal = cmp.Or(col.Decimal, mark)
		}
	}
}

// A habit is one way of reading the cells that allow two. It holds until the file shows that it writes otherwise.
type habit struct {
	broken  bool
	assumed error // describes the first cell that rested on the habit
}

func (h *habit) assume(doubt func() error) {
	if h.assumed == nil {
		h.assumed = doubt()
	}
}

func (h *habit) check() error {
	if h.broken {
		return h.assumed
	}
	return nil
}

// readAs gives c its values, read as training read the column.
func (r *reader) readAs(col Column, c *cells) error {
	switch {
	case c.text == nil:
		return nil
	case col.Kind == kindTime:
		c.parseTimes(literal.DateOrder(col.DateOrder))
		return nil
	case col.Range == nil || col.Decimal == "": // an older model, or one trained on data in memory
		c.parseNumbers()
		return nil
	}
	mark := literal.Mark(col.Decimal[0])
	var symbol rune
	if col.Symbol != "" {
		symbol, _ = utf8.DecodeRuneInString(col.Symbol)
	}
	for i := range c.text {
		n := c.number(i)
		if c.values[i] = n.With(mark); c.marks.HasNumber(c.values[i]) {
			continue
		}
		c.values[i] = r.settleMark(col.Range, mark, c, i, n)
		if n.Symbol == symbol || c.values[i] == 0 || math.IsNaN(c.values[i]) {
			continue
		}
		if err := r.notesOn(c).settleSymbol(col, c, i, n.Symbol); err != nil {
			return err
		}
	}
	c.tally()
	return r.decimalHabit.check()
}

// settleMark reads 1,234 with training's mark, unless both the separator and the range speak for the other.
func (r *reader) settleMark(seen *Range, mark literal.Mark, c *cells, i int, n literal.Number) float64 {
	usual, other := n.With(mark), n.With(mark.Other())
	switch {
	case usual == other || math.IsNaN(other) && !c.source.forced:
		return usual
	case c.source.forced:
		return n.With(c.source.decimal())
	case math.IsNaN(usual), c.source.custom == mark.Other() && seen.admits(other) && !seen.admits(usual):
		r.decimalHabit.broken = true
		return other
	case seen.admits(other) || !seen.admits(usual):
		r.decimalHabit.assume(func() error { return c.errAmbiguous(i) })
	}
	return usual
}

// settleSymbol deals with value i, whose symbol is not training's. A % sign, or its lack, can change its scale.
func (n *columnNotes) settleSymbol(col Column, c *cells, i int, symbol rune) error {
	const fractionSlack = 1.5
	switch value := c.values[i]; {
	case symbol != 0 && col.Symbol != "":
		return c.errorAt(i, "but in training it was in %s", col.Symbol)
	case symbol == '%' && col.Range.size() > fractionSlack:
		n.reading = "has a % sign that it lacked in training: read 45% as 45"
		c.values[i] *= 100
	case symbol == '%':
		n.reading = "has a % sign that it lacked in training: read 45% as 0.45"
	case col.Symbol == "%" && math.Abs(value) > fractionSlack*col.Range.size():
		n.reading, n.fractionHabit.broken = "lacks the % sign that it had in training: read 45 as 45%", true
		c.values[i] /= 100
	case col.Symbol == "%":
		n.reading = "lacks the % sign that it had in training: read 0.45 as 45%"
		n.fractionHabit.assume(func() error {
			return c.errorAt(i, "which is %.6g%% or %.6g%%: write the %% sign, as in training", value, 100*value)
		})
	}
	return n.fractionHabit.check()
}
