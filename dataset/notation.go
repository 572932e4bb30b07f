package dataset

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/internal/literal"
)

// This file remembers how the training file wrote its numbers, and reads later files by that.
// A value depends only on its own cell, so a row is encoded alike whatever rows come with it.

// fitNotation records the range, decimal mark and symbol of a column of numbers.
func fitNotation(col *Column, c *infer.Cells) error {
	col.Range, col.Decimal = rangeOf(c.Values), DecimalMark(c.Mark)
	if c.Symbol != 0 {
		col.Symbol = string(c.Symbol)
	}
	for i := 0; c.Symbol == '%' && i < len(c.Raw); i++ {
		if math.Abs(c.Values[i]) > 1 && c.Number(i).Symbol == 0 {
			return c.ErrorAt(i, "but other values have a %% sign: write it in all, or in none")
		}
	}
	return nil
}

// shareDecimalMark gives the columns that showed no mark the one of the others, or else of the separator.
func shareDecimalMark(columns []Column, separatorMark literal.Mark) {
	mark := DecimalMark(cmp.Or(separatorMark, literal.Point))
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Decimal != "" }); i >= 0 {
		mark = columns[i].Decimal
	}
	for i, col := range columns {
		if col.Range != nil && col.Kind != KindTime && col.Clock == "" {
			columns[i].Decimal = cmp.Or(col.Decimal, mark)
		}
	}
}

// An assumption is one way of reading the cells that allow two. Once the file contradicts it, having used it is an error.
type assumption struct {
	contradicted bool
	firstUse     error // describes the first cell that rested on it
}

func (a *assumption) assume(doubt func() error) {
	if a.firstUse == nil {
		a.firstUse = doubt()
	}
}

func (a *assumption) check() error {
	if a.contradicted {
		return a.firstUse
	}
	return nil
}

// parseAs parses c as training parsed the column.
func (r *reader) parseAs(col *Column, c *infer.Cells) error {
	switch {
	case c.Raw == nil:
		return nil
	case col.Range == nil || col.Decimal == "": // an older model, or one trained on data in memory
		c.Parse()
		return nil
	}
	mark := literal.Mark(col.Decimal)
	var symbol rune
	if col.Symbol != "" {
		symbol, _ = utf8.DecodeRuneInString(col.Symbol)
	}
	for i := range c.Raw {
		n := c.Number(i)
		if c.Values[i] = n.With(mark); c.Missing.HasNumber(c.Values[i]) {
			continue
		}
		c.Values[i] = r.settleMark(col.Range, mark, c, i, n)
		if n.Symbol == symbol || c.Values[i] == 0 || math.IsNaN(c.Values[i]) {
			continue
		}
		if err := r.notesOn(c).settleSymbol(col, c, i, n.Symbol); err != nil {
			return err
		}
	}
	c.Tally()
	return r.decimalAssumption.check()
}

// settleMark reads 1,234 with training's mark, unless both the separator and the range speak for the other.
func (r *reader) settleMark(seen *Range, mark literal.Mark, c *infer.Cells, i int, n literal.Number) float64 {
	trained, other := n.With(mark), n.With(mark.Other())
	switch {
	case c.Source.ForcedMark != literal.UnknownMark:
		return n.With(c.Source.ForcedMark)
	case trained == other || math.IsNaN(other):
		return trained
	case math.IsNaN(trained), c.Source.SeparatorMark == mark.Other() && seen.admits(other) && !seen.admits(trained):
		r.decimalAssumption.contradicted = true
		return other
	case seen.admits(other) || !seen.admits(trained):
		r.decimalAssumption.assume(func() error { return c.AmbiguityAt(i) })
	}
	return trained
}

// settleSymbol deals with value i, whose symbol is not training's. A % sign, or its lack, can change its scale.
func (n *columnNotes) settleSymbol(col *Column, c *infer.Cells, i int, symbol rune) error {
	const fractionSlack = 1.5
	switch value := c.Values[i]; {
	case symbol != 0 && col.Symbol != "":
		return c.ErrorAt(i, "but in training it was in %s", col.Symbol)
	case symbol == '%' && col.Range.size() > fractionSlack:
		n.reading = "has a % sign that it lacked in training: read 45% as 45"
		c.Values[i] *= 100
	case symbol == '%':
		n.reading = "has a % sign that it lacked in training: read 45% as 0.45"
	case col.Symbol == "%" && math.Abs(value) > fractionSlack*col.Range.size():
		n.reading, n.fractionAssumption.contradicted = "lacks the % sign that it had in training: read 45 as 45%", true
		c.Values[i] /= 100
	case col.Symbol == "%":
		n.reading = "lacks the % sign that it had in training: read 0.45 as 45%"
		n.fractionAssumption.assume(func() error {
			return c.ErrorAt(i, "which is %.6g%% or %.6g%%: write the %% sign, as in training", value, 100*value)
		})
	}
	return n.fractionAssumption.check()
}
