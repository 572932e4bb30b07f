package dataset

import (
	"cmp"
	"math"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// fewValues is as many distinct values as a column can have and still plainly be a list of categories or classes.
const fewValues = 20

const mixedAdvice = "correct it, or use --missing, --categorical or --ignore"

// fitColumn decides whether a column is numbers, times or categories, unless the user has, and fits its encoding.
func (r *reader) fitColumn(col *Column, c *cells) error {
	switch {
	case col.Kind == kindNumber:
		return fitNumbers(col, c)
	case col.Kind == kindCategory:
		return r.fitCategories(col, c)
	case r.isRowIndex(c):
		col.Kind = kindIgnored
		return nil
	case !c.mostlyNumeric():
		return r.fitText(col, c)
	case r.isPaddedCode(c):
		return r.fitCategories(col, c)
	case countsRows(c) || identifier.MatchString(c.name) && isIdentifying(c.values):
		r.warn("%s looks like a row ID: if it is one, leave it out with --ignore", c.subject())
	}
	return fitNumbers(col, c)
}

func (r *reader) fitText(col *Column, c *cells) error {
	spellings, missing := c.spellings()
	present := len(c.values) - missing
	if present == 0 {
		col.Kind = kindIgnored
		r.warn("%s is empty, and is left out", c.subject())
		return nil
	}
	if order := literal.DateOrderOf(spellings, ""); holdsTimes(c, order) {
		c.parseTimes(order)
		col.Kind, col.DateOrder, col.Range = kindTime, string(order), rangeOf(c.values)
		fitScale(col, c.values)
		return c.checkNumbers("its other values are dates: " + mixedAdvice)
	}
	if err := checkCategorical(c, spellings, "--categorical or --ignore"); err != nil {
		return err
	}
	if present > fewValues && 10*len(spellings) >= 9*present {
		col.Kind = kindIgnored
		r.warn("%s looks like a row ID or free text (%d different values in %s), and is left out: "+
			"--categorical keeps it",
			c.subject(), len(spellings), phrase.Count(present, "row"))
		return nil
	}
	return r.fitCategories(col, c)
}

func (r *reader) fitCategories(col *Column, c *cells) error {
	spellings, missing := c.spellings()
	if missing > 0 {
		spellings = append(spellings, "")
	}
	if len(spellings) > maxCategories {
		return errors.Errorf("%s has %d categories, above the limit of %d, and would take %.3g GiB: "+
			"leave it out with --ignore",
			c.subject(), len(spellings), maxCategories, gibibytes(len(c.values), len(spellings), floatBytes))
	}
	col.Kind, col.Categories = kindCategory, r.sortedNames(c, spellings)
	return nil
}

func fitNumbers(col *Column, c *cells) error {
	advice := mixedAdvice
	if c.other > 0 && c.firstOther == 0 {
		advice += "; if the lines above the data are titles, use --skip"
	}
	if err := cmp.Or(c.checkNumbers("its other values are numbers: "+advice), fitNotation(col, c)); err != nil {
		return err
	}
	if col.Range == nil {
		return errors.Errorf("%s has no numbers: leave it out with --ignore", c.subject())
	}
	col.Kind = kindNumber
	fitScale(col, c.values)
	return nil
}

func frequencies(values []float64) map[float64]int {
	counts := map[float64]int{}
	for _, value := range values {
		if !math.IsNaN(value) {
			counts[value]++
		}
	}
	return counts
}

// fitScale sets the fill, and an offset and unit where float32 needs them.
func fitScale(col *Column, values []float64) {
	const (
		offsetRatio = 1 << 10 // of size to range, past which fewer than 14 of float32's 24 bits tell values apart
		safeRange   = 1e12    // within which, and its inverse, a square fits in float32 with room to spare
	)
	present := countFunc(values, isFinite[float64])
	low, high, mean := col.Range.Low, col.Range.High, 0.0
	for _, value := range values {
		if isFinite(value) {
			mean += value / float64(present)
		}
	}
	mean = max(low, min(mean, high)) // rounding must not make a constant column vary
	col.Fill = &mean
	if low < high && math.Abs(low) > offsetRatio*(high-low) {
		col.Offset = low
	}
	size := max(math.Abs(low-col.Offset), math.Abs(high-col.Offset))
	if size > safeRange || size > 0 && size < 1/safeRange {
		col.Unit = size
	}
}
