package infer

import (
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

var (
	localDate = regexp.MustCompile(`^(\d{1,2}[./-]\d{1,2}[./-](\d\d|\d{4})|` +
		`\d{1,2}\.?[ -]\pL{3,9}\.?,?[ -](\d\d|\d{4})|` +
		`\pL{3,9}\.? \d{1,2}, \d{4}|\d{4}[./-]\d\d?[./-]\d\d?)(,? .*)?$`)
	withUnit      = regexp.MustCompile(`^([A-Z]{3} |['<>~=])?"?[-+−]?[(\pS ]{0,3}\d[\d.,: ]*\D{0,12}$`)
	lettered      = regexp.MustCompile(`^\d+([A-Z]{1,3}|[a-z])$`)
	measure       = regexp.MustCompile(`^([KMGT]?B|[KMGT]|[KM]?[GLM]|[kmbgshdwy])$`)
	yearAndNumber = regexp.MustCompile(`^\d{4}[/-]\d\d$`)
	idName        = regexp.MustCompile(`(?i:^(id|idx|index|row([ _.]?(no|nr|num|number|index))?|record|serial|no\.?|nr\.?|#)$|[ _.-]id$|^id[ _.-])|[a-z](Id|ID)$`)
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

// paddedCodes takes numbers such as the postcode 01929 for categories, if they repeat enough to be learnt.
// It warns of them either way, unless they could be months, days or minutes.
func paddedCodes(c *Cells) (Kind, error) {
	const mostCodes = 1000
	pastMinutes := func(value float64) bool { return value >= 60 }
	first := slices.IndexFunc(c.Raw, literal.IsPadded)
	if first < 0 || c.Numeric == 0 || c.Other > 0 || len(c.Raw[first]) == 2 && !slices.ContainsFunc(c.Values, pastMinutes) {
		return "", nil
	}
	codes, _ := c.numbers()
	isClock := func(value float64) bool { return value <= 2400 && math.Mod(value, 100) < 60 }
	clock := len(c.Raw[first]) == len("0930") && lists.Count(codes, isClock) == len(codes)
	if clock || !allWhole(codes) || 2*len(codes) > c.Numeric || len(codes) > mostCodes {
		c.Warn("%s has leading zeros, as in %s, and is read as numbers: if they are codes, use %s or %s",
			c.Subject(), phrase.Quote(c.Raw[first]), option.Categorical, option.Ignore)
		return "", nil
	}
	c.Warn("%s has leading zeros, as in %s, and is read as categories: if they are quantities, use %s",
		c.Subject(), phrase.Quote(c.Raw[first]), option.Numeric)
	return Category, nil
}

func numbers(c *Cells) (Kind, error) {
	switch {
	case !c.MostlyNumeric():
		return "", nil
	case c.HasIDName() && c.isIdentifying() || c.isRowNumber():
		c.Warn("%s looks like a row ID, and is left out: %s keeps it", c.Subject(), option.Numeric)
		return Ignored, nil
	}
	return Number, nil
}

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

func empty(c *Cells) (Kind, error) {
	if len(c.Distinct()) > 0 {
		return "", nil
	}
	c.Warn("%s is empty, and is left out", c.Subject())
	return Ignored, nil
}

// times takes a column for times if most of its rows hold one.
func times(c *Cells) (Kind, error) {
	order, votes := literal.DateOrderOf(c.Distinct(), ""), map[string]int{}
	for _, cell := range c.Distinct() {
		if votes[cell] = 1; math.IsNaN(literal.ParseTime(cell, order)) {
			if votes[cell] = -1; yearAndNumber.MatchString(cell) {
				return "", nil // beside 2012-13, 2011-12 is a season and no month
			}
		}
	}
	majority := 0
	for i := range c.Raw {
		majority += votes[c.Category(i)]
	}
	if majority <= 0 {
		return "", nil
	}
	c.ParseTimes(order)
	return Time, nil
}

func quantities(c *Cells) (Kind, error) {
	return "", c.checkCategorical("use %s or %s", option.Categorical, option.Ignore)
}

// freeText leaves out text that differs in nearly every row.
func freeText(c *Cells) (Kind, error) {
	present, different := c.Present(), len(c.Distinct())
	if present <= FewValues || 10*different < 9*present {
		return "", nil
	}
	c.Warn("%s looks like a row ID or free text (%d different values in %s), and is left out: %s keeps it",
		c.Subject(), different, phrase.Count(present, "row"), option.Categorical)
	return Ignored, nil
}

// checkCategorical refuses text that is really dates or quantities, which as categories would lose their order.
// The advice is a format with a place for each of two options.
func (c *Cells) checkCategorical(advice string, a, b setting.Name) error {
	spellings := c.Distinct()
	mostly := func(matches func(string) bool) bool { return 2*lists.Count(spellings, matches) > len(spellings) }
	first := func(pattern *regexp.Regexp) int { return slices.IndexFunc(c.Raw, pattern.MatchString) }
	switch {
	case mostly(localDate.MatchString):
		return c.ErrorAt(first(localDate), "which looks like a date: write dates as 2024-01-31, or "+advice, a, b)
	case len(spellings) <= FewValues:
		return nil
	case c.Other > 0 && mostly(literal.IsNumber):
		return c.CheckNumbers("most of its different values are numbers: correct it, name it with %s, or "+advice,
			option.Missing, a, b)
	case mostly(withUnit.MatchString) && !areLetteredCodes(spellings):
		return c.ErrorAt(first(withUnit), "which looks like a quantity: write plain numbers, or "+advice, a, b)
	}
	return nil
}

// areLetteredCodes tells 24D and 2B from 24kg, and from 2K and 3M: the letters vary, and are not all measures.
func areLetteredCodes(spellings []string) bool {
	codes, letters := 0, map[string]bool{}
	for _, spelling := range spellings {
		if match := lettered.FindStringSubmatch(spelling); match != nil {
			letters[match[1]] = true
			codes++
		}
	}
	measures := lists.Count(slices.Collect(maps.Keys(letters)), measure.MatchString)
	return 2*codes > len(spellings) && len(letters) > max(1, measures)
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
