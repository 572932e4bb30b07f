package infer

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// This file finds the columns that only tell rows apart: indices, names and references.

var (
	idName        = regexp.MustCompile(`(?i:^(id|idx|index|row([ _.]?(no|nr|num|number|index))?|record|serial|no\.?|nr\.?|#)$|[ _.-]id$|^id[ _.-])|[a-z](Id|ID)$`)
	referenceName = regexp.MustCompile(`(?i)^(ticket|ref|reference|(tele)?phone|sku)$|(^|[ _.-])` +
		`(ticket|ref|reference|phone|invoice|order|account|serial|booking|tracking|receipt|case|policy|customer|stock)[ _.-]?(no\.?|nr|num|number|code|#)$`)
	personName = regexp.MustCompile(`(?i)name$|^name|^(author|passenger|customer|client|patient|contact|owner|person|employee|student|user)$|address|e-?mail`)
)

// rowIndex leaves out an unnamed first column that only tells the rows apart.
func rowIndex(c *Cells) (Kind, error) {
	if c.IndexLevels == 0 {
		return "", nil
	}
	names := c.Numeric == 0 && len(c.Distinct()) == len(c.Values) && !literal.IsTime(c.Distinct()[0])
	if c.IndexLevels > 1 || names || c.isIdentifying() {
		c.Warn("%s has no name and looks like a row ID, and is left out: give it a name to keep it", c.Subject())
		return Ignored, nil
	}
	c.Warn("%s has no name: if it is a row index, leave it out with %s", c.Subject(), option.Ignore)
	return "", nil
}

// identifiers leaves out text that differs in nearly every row, and names or references that differ in most.
func identifiers(c *Cells) (Kind, error) {
	present, different := c.Present(), len(c.Distinct())
	personal := personName.MatchString(c.Name) || c.namesRows() || mostly(c.Distinct(), hasDigit)
	switch {
	case present > FewValues && (10*different >= 9*present || personal && 2*different > present):
		c.Warn("%s looks like a row ID, a name or a reference (%d different values in %s), and is left out: %s or %s keeps it",
			c.Subject(), different, phrase.Count(present, "row"), option.Categorical, option.Text)
		return Ignored, nil
	case c.MostlyNumeric():
		c.Warn("%s has codes such as %s among its numbers, and is read as categories", c.Subject(), phrase.Quote(c.Raw[c.FirstOther]))
	}
	return "", nil
}

// areReferences tells whole numbers beside A/5 21171 and PC 17599 from numbers with a slip or a unit.
func (c *Cells) areReferences() bool {
	const fewest = 5
	fraction := func(value float64) bool { return value < 0 || value > math.Trunc(value) }
	if c.Other == 0 || slices.ContainsFunc(c.Values, fraction) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(c.Distinct()), literal.IsNumber)
	isCode := func(text string) bool { return hasDigit(text) && strings.ContainsFunc(text, unicode.IsLetter) }
	return c.namesRows() || len(others) >= fewest && 100*c.Other >= c.Numeric && mostly(others, isCode) && !haveUnits(others)
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func (c *Cells) namesRows() bool { return c.HasIDName() || referenceName.MatchString(c.Name) }

// isRowNumber reports whole numbers that count the rows, though some rows may since have been removed or appended.
// Years and days count the rows too, but are no IDs.
func (c *Cells) isRowNumber() bool {
	if MayBeTime(c.Name, true) || !allWhole(c.Values) || len(c.Values) < FewValues/2 || c.Values[0] > 1500 && c.Values[0] < 2100 {
		return false
	}
	byOne, restarts := 0, 0
	for i, value := range c.Values[1:] {
		if step := value - c.Values[i]; step == 1 {
			byOne++
		} else if step <= 0 {
			restarts++
		}
	}
	// A number that starts again is an ID only if it goes far each time, and not if it counts a subject's visits.
	return 2*byOne >= len(c.Values) && restarts <= 2 && restarts*5*FewValues < len(c.Values)
}

// HasIDName reports a name such as "id" or "customer_id".
func (c *Cells) HasIDName() bool { return idName.MatchString(c.Name) }

// CountsRows reports values that go up by one from row to row.
func (c *Cells) CountsRows() bool {
	for i := 1; i < len(c.Values); i++ {
		if c.Values[i]-c.Values[i-1] != float64(c.row(i)-c.row(i-1)) {
			return false
		}
	}
	return len(c.Values) >= FewValues/2
}

// isIdentifying reports whole numbers that mostly differ.
func (c *Cells) isIdentifying() bool {
	values, _ := c.numbers()
	return allWhole(c.Values) && 5*len(values) >= 4*len(c.Values)
}
