package infer

import (
	"math"
	"slices"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// truths takes True beside 1 and 0 for one of two categories, and not for a slip among numbers.
func truths(c *Cells) (Kind, error) {
	if c.areTruths() {
		return Category, nil
	}
	return "", nil
}

func (c *Cells) areTruths() bool { return c.Other > 0 && literal.AreTruths(c.Distinct()) }

// digitCodes takes numbers such as the postcode 01929 for categories, if they repeat enough to be learnt.
// It warns of them either way, unless they could be months, days or minutes. Digits that are declared as text count likewise.
func digitCodes(c *Cells) (Kind, error) {
	const mostCodes = 1000
	if c.Numeric == 0 || c.Other > 0 {
		return "", nil
	}
	pastMinutes := func(value float64) bool { return value >= 60 }
	first, sign := slices.IndexFunc(c.Raw, literal.IsPadded), "has leading zeros"
	if first >= 0 && len(c.Raw[first]) == 2 && !slices.ContainsFunc(c.Values, pastMinutes) {
		return "", nil
	}
	if first < 0 && c.areDigitsAsText() {
		first, sign = slices.IndexFunc(c.Raw, literal.IsDigits), "is stored as text"
	}
	if first < 0 || c.HasIDName() && c.isIdentifying() {
		return "", nil
	}
	codes, _ := c.numbers()
	isClock := func(value float64) bool { return value <= 2400 && math.Mod(value, 100) < 60 }
	clock := len(c.Raw[first]) == len("0930") && lists.Count(codes, isClock) == len(codes)
	if clock || !allWhole(codes) || 2*len(codes) > c.Numeric || len(codes) > mostCodes {
		c.Warn("%s %s, as in %s, and is read as numbers: if they are codes, use %s or %s",
			c.Subject(), sign, phrase.Quote(c.Raw[first]), option.Categorical, option.Ignore)
		return "", nil
	}
	c.Warn("%s %s, as in %s, and is read as categories: if they are quantities, use %s",
		c.Subject(), sign, phrase.Quote(c.Raw[first]), option.Numeric)
	return Category, nil
}

// areDigitsAsText does not count a column that is text only for a mark such as ?, or in a source that has nothing but text.
func (c *Cells) areDigitsAsText() bool {
	for i := 0; c.Source.HasNumbers && i < len(c.Raw); i++ {
		if c.Type(i) != cell.Null && (c.Type(i) != cell.Text || !literal.IsDigits(c.Raw[i])) {
			return false
		}
	}
	return c.Source.HasNumbers
}

func numbers(c *Cells) (Kind, error) {
	switch {
	case !c.MostlyNumeric() || c.areReferences():
		return "", nil
	case c.namesRows() && c.isIdentifying() || c.isRowNumber():
		c.Warn("%s looks like a row ID, and is left out: %s keeps it", c.Subject(), option.Numeric)
		return Ignored, nil
	}
	return Number, nil
}

func empty(c *Cells) (Kind, error) {
	if len(c.Distinct()) > 0 {
		return "", nil
	}
	c.Warn("%s is empty, and is left out", c.Subject())
	return Ignored, nil
}
