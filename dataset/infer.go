package dataset

import (
	"math"
	"regexp"
	"slices"

	"github.com/pkg/errors"
)

// fewValues is as many distinct values as a column can have and still plainly be a list of categories or classes.
const fewValues = 20

var (
	localDate  = regexp.MustCompile(`^(\d{1,2}[./-]\d{1,2}[./-](\d\d|\d{4})|\d{1,2}\.?[ -]\pL{3,9}\.?,?[ -](\d\d|\d{4})|\pL{3,9}\.? \d{1,2}, \d{4}|\d{4}[./-]\d\d?[./-]\d\d?)(,? .*)?$`)
	withUnit   = regexp.MustCompile(`^([A-Z]{3} |['<>~=])?"?[-+−]?\pS?\d[\d.,: ]*\D{0,12}$`)
	identifier = regexp.MustCompile(`(?i:^(id|idx|index|row|no\.?|nr\.?|#)$|[ _.-]id$|^id[ _.-])|[a-z](Id|ID)$`)
)

const mixedAdvice = "correct it, or use --missing, --categorical or --ignore"

// fitColumn decides whether a column is numbers, times or categories, unless the user has, and fits its encoding.
func (r *reader) fitColumn(col *Column, c *cells) error {
	if col.Kind == "" && c.mostlyNumeric() {
		return r.fitNumbers(col, c)
	}
	spellings, missing := c.spellings()
	if col.Kind == "" {
		present := len(c.values) - missing
		switch {
		case 2*countFunc(c.text, func(cell string) bool { return !math.IsNaN(parseTime(cell)) }) > present:
			c.parseTimes()
			col.Kind = kindTime
			fitScale(col, c.values)
			return c.checkNumbers("its other values are dates: " + mixedAdvice)
		case present == 0:
			col.Kind = kindIgnored
			r.warn("%s is empty, and is left out", c.subject())
			return nil
		}
		if err := checkCategorical(c, spellings, "--categorical or --ignore"); err != nil {
			return err
		}
		if present > fewValues && 10*len(spellings) >= 9*present {
			col.Kind = kindIgnored
			r.warn("%s looks like a row ID or free text (%d different values in %s), and is left out: --categorical keeps it",
				c.subject(), len(spellings), count(present, "row"))
			return nil
		}
	}
	if missing > 0 {
		spellings = append(spellings, "")
	}
	if len(spellings) > maxCategories {
		return errors.Errorf("%s has %d categories, above the limit of %d: leave it out with --ignore", c.subject(), len(spellings), maxCategories)
	}
	col.Kind, col.Categories = kindCategory, r.sortedNames(c, spellings)
	return nil
}

// checkCategorical refuses text that is really quantities, which as categories would lose their order.
func checkCategorical(c *cells, spellings []string, flags string) error {
	mostly := func(matches func(string) bool) bool { return 2*countFunc(spellings, matches) > len(spellings) }
	first := func(pattern *regexp.Regexp) int { return slices.IndexFunc(c.text, pattern.MatchString) }
	switch {
	case mostly(localDate.MatchString):
		return c.errorAt(first(localDate), "which looks like a date: write dates as 2024-01-31, or use %s", flags)
	case len(spellings) <= fewValues:
		return nil
	case c.other > 0 && mostly(isNumber):
		return c.checkNumbers("most of its different values are numbers: correct it, or use --missing, " + flags)
	case mostly(withUnit.MatchString):
		return c.errorAt(first(withUnit), "which looks like a quantity: write plain numbers, or use %s", flags)
	}
	return nil
}

func (r *reader) fitNumbers(col *Column, c *cells) error {
	advice := mixedAdvice
	if c.other > 0 && c.firstOther == 0 {
		advice += "; if the lines above the data are titles, use --skip"
	}
	if err := c.checkNumbers("its other values are numbers: " + advice); err != nil {
		return err
	}
	if c.rowIndex && isIdentifying(c.values) {
		col.Kind = kindIgnored
		r.warn("%s has no name and looks like a row ID, and is left out: give it a name to keep it", c.subject())
		return nil
	}
	if countsRows(c) || identifier.MatchString(c.name) && isIdentifying(c.values) {
		r.warn("%s looks like a row ID: if it is one, leave it out with --ignore", c.subject())
	}
	col.Kind = kindNumber
	fitScale(col, c.values)
	return nil
}

// countsRows reports values that go up by one from row to row.
func countsRows(c *cells) bool {
	for i := 1; i < len(c.values); i++ {
		step := 1
		if c.rows != nil {
			step = c.rows[i] - c.rows[i-1]
		}
		if c.values[i]-c.values[i-1] != float64(step) {
			return false
		}
	}
	return len(c.values) >= fewValues/2
}

// isIdentifying reports whole numbers that mostly differ.
func isIdentifying(values []float64) bool {
	return countFunc(values, isWhole) == len(values) && 5*len(frequencies(values)) >= 4*len(values)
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
	low, high, mean := math.Inf(1), math.Inf(-1), 0.0
	for _, value := range values {
		if isFinite(value) {
			low, high, mean = min(low, value), max(high, value), mean+value/float64(present)
		}
	}
	mean = max(low, min(mean, high)) // rounding must not make a constant column vary
	col.Fill = &mean
	if low < high && math.Abs(low) > offsetRatio*(high-low) {
		col.Offset = low
	}
	if size := max(math.Abs(low-col.Offset), math.Abs(high-col.Offset)); size > safeRange || size > 0 && size < 1/safeRange {
		col.Unit = size
	}
}
