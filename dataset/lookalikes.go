package dataset

import (
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// This file tells apart columns that look alike: indices, codes, quantities and times.

var (
	localDate = regexp.MustCompile(`^(\d{1,2}[./-]\d{1,2}[./-](\d\d|\d{4})|` +
		`\d{1,2}\.?[ -]\pL{3,9}\.?,?[ -](\d\d|\d{4})|` +
		`\pL{3,9}\.? \d{1,2}, \d{4}|\d{4}[./-]\d\d?[./-]\d\d?)(,? .*)?$`)
	withUnit      = regexp.MustCompile(`^([A-Z]{3} |['<>~=])?"?[-+−]?[(\pS ]{0,3}\d[\d.,: ]*\D{0,12}$`)
	lettered      = regexp.MustCompile(`^\d+([A-Z]{1,3}|[a-z])$`)
	measure       = regexp.MustCompile(`^([KMGT]?B|[KMGT]|[KM]?[GLM]|[kmbgshdwy])$`)
	yearAndNumber = regexp.MustCompile(`^\d{4}[/-]\d\d$`)
	identifier    = regexp.MustCompile(`(?i:^(id|idx|index|row|no\.?|nr\.?|#)$|[ _.-]id$|^id[ _.-])|[a-z](Id|ID)$`)
)

// isRowIndex reports, with a warning, an unnamed first column that only tells the rows apart.
func (r *reader) isRowIndex(c *cells) bool {
	if c.indexLevels == 0 {
		return false
	}
	spellings, _ := c.spellings()
	names := c.numeric == 0 && len(spellings) == len(c.values) && !literal.IsTime(spellings[0])
	if c.indexLevels > 1 || names || isIdentifying(c.values) {
		r.warn("%s has no name and looks like a row ID, and is left out: give it a name to keep it", c.subject())
		return true
	}
	r.warn("%s has no name: if it is a row index, leave it out with --ignore", c.subject())
	return false
}

// isPaddedCode reports numbers such as the postcode 01929, if they repeat enough for categories to be learnt.
// It warns of them either way, unless they could be months, days or minutes.
func (r *reader) isPaddedCode(c *cells) bool {
	const mostCodes = 1000
	pastMinutes := func(value float64) bool { return value >= 60 }
	first := slices.IndexFunc(c.text, literal.IsPadded)
	if first < 0 || c.other > 0 || len(c.text[first]) == 2 && !slices.ContainsFunc(c.values, pastMinutes) {
		return false
	}
	codes := slices.Collect(maps.Keys(frequencies(c.values)))
	isClock := func(value float64) bool { return value <= 2400 && math.Mod(value, 100) < 60 }
	clock := len(c.text[first]) == len("0930") && countFunc(codes, isClock) == len(codes)
	example := phrase.Quote(c.text[first])
	if clock || countFunc(codes, isWhole) < len(codes) || 2*len(codes) > c.numeric || len(codes) > mostCodes {
		r.warn("%s has leading zeros, as in %s, and is read as numbers: if they are codes, "+
			"use --categorical or --ignore",
			c.subject(), example)
		return false
	}
	r.warn("%s has leading zeros, as in %s, and is read as categories: if they are quantities, use --numeric",
		c.subject(), example)
	return true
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
	measures := countFunc(slices.Collect(maps.Keys(letters)), measure.MatchString)
	return 2*codes > len(spellings) && len(letters) > max(1, measures)
}

// holdsTimes reports whether most rows hold one.
func holdsTimes(c *cells, order literal.DateOrder) bool {
	times, others := 0, 0
	isTime := map[string]bool{}
	for i := range c.text {
		cell := c.category(i)
		if _, seen := isTime[cell]; !seen {
			isTime[cell] = !math.IsNaN(literal.ParseTime(cell, order))
			if !isTime[cell] && yearAndNumber.MatchString(cell) {
				return false // beside 2012-13, 2011-12 is a season and no month
			}
		}
		if isTime[cell] {
			times++
		} else if cell != "" {
			others++
		}
	}
	return times > others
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
	case c.other > 0 && mostly(literal.IsNumber):
		return c.checkNumbers("most of its different values are numbers: correct it, or use --missing, " + flags)
	case mostly(withUnit.MatchString) && !areLetteredCodes(spellings):
		return c.errorAt(first(withUnit), "which looks like a quantity: write plain numbers, or use %s", flags)
	}
	return nil
}

// countsRows reports values that go up by one from row to row.
func countsRows(c *cells) bool {
	for i := 1; i < len(c.values); i++ {
		if c.values[i]-c.values[i-1] != float64(c.row(i)-c.row(i-1)) {
			return false
		}
	}
	return len(c.values) >= fewValues/2
}

// isIdentifying reports whole numbers that mostly differ.
func isIdentifying(values []float64) bool {
	return countFunc(values, isWhole) == len(values) && 5*len(frequencies(values)) >= 4*len(values)
}
