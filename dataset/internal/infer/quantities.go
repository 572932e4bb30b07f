package infer

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
	"golang.org/x/text/currency"
)

// This file refuses text that is really dates or quantities, which as categories would lose their order.

var (
	localDate = regexp.MustCompile(`^(\d{1,2}[./-]\d{1,2}[./-](?:\d\d|\d{4})|\d{4}[./-]\d\d?[./-]\d\d?)(,? .*|T\d.*)?$|` +
		`^(\d{1,2}\.?[ -]\pL{3,9}\.?,?[ -](\d\d|\d{4})|\pL{3,9}\.? \d{1,2}, \d{4})(,? .*)?$`)
	withUnit = regexp.MustCompile(`^([A-Z]{3} |['<>~=])?"?[-+−]?[(\pS ]{0,3}\d[\d.,: ]*\D{0,12}$`)
	codeLike = regexp.MustCompile(`^0\d+[^\d:]|\d[-_]\p{Lu}|^\+\d+ [\d ]+$|^\d+([ .]\d+){2,}$`)
	lettered = regexp.MustCompile(`^\d+([A-Z]{1,3}|[a-z])$`)
	measure  = regexp.MustCompile(`^([KMGT]?B|[KMGT]|[KM]?[GLM]|[kmbgshdwy])$`)
)

func quantities(c *Cells) (Kind, error) {
	if c.namesRows() || versionName.MatchString(c.Name) {
		return "", nil
	}
	return "", c.checkCategorical("use %s or %s", option.Categorical, option.Ignore)
}

// checkCategorical takes advice that is a format, with a place for each of two options.
func (c *Cells) checkCategorical(advice string, a, b setting.Name) error {
	const monthsAndDays = 40
	spellings := c.Distinct()
	switch {
	case mostly(spellings, looksLikeDate) && len(wordsOf(spellings)) <= monthsAndDays:
		at := slices.IndexFunc(c.Raw, looksLikeDate)
		if literal.UnknownZone(c.Raw[at]) != "" {
			return c.CheckNumbers("it looks like a date")
		}
		if !math.IsNaN(literal.ParseTime(c.Raw[at], literal.Layout{})) {
			return c.ErrorAt(at, "which looks like a date: "+advice, a, b)
		}
		return c.ErrorAt(at, "which looks like a date, but in an order or a language that is not clear: write dates as 2024-01-31, or "+advice, a, b)
	case len(spellings) <= FewValues || c.areReferences() && c.Numeric > 0:
		return nil
	case c.Other > 0 && mostly(spellings, literal.IsNumber):
		return c.CheckNumbers("most of its different values are numbers: correct it, name it with %s, or "+advice, option.Missing, a, b)
	case haveUnits(spellings):
		return c.ErrorAt(slices.IndexFunc(c.Raw, withUnit.MatchString), "which looks like a quantity: write plain numbers, or "+advice, a, b)
	}
	return nil
}

func mostly(spellings []string, matches func(string) bool) bool {
	return 2*lists.Count(spellings, matches) > len(spellings)
}

func looksLikeDate(text string) bool {
	match := localDate.FindStringSubmatch(text)
	return match != nil && (match[1] == "" || literal.IsTime(match[1]))
}

// wordsOf returns what is left of some spellings without their digits and punctuation, each once.
func wordsOf(spellings []string) []string {
	letters := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(char rune) bool { return !unicode.IsLetter(char) }), "")
	}
	return lists.Distinct(lists.Map(spellings, letters))
}

// haveUnits tells 24kg, 2K and USD 12 from codes: from 24D and 2B, whose letters are not all measures, and from 7590-VHVEG and INV 1234.
func haveUnits(spellings []string) bool {
	const mostUnits = 10
	amounts := lists.Filter(spellings, func(text string) bool {
		match := withUnit.FindStringSubmatch(text)
		if match != nil && len(match[1]) == len("USD ") {
			_, err := currency.ParseISO(text[:3])
			return err == nil
		}
		return match != nil
	})
	units := wordsOf(amounts)
	codes := mostly(amounts, codeLike.MatchString) ||
		mostly(amounts, lettered.MatchString) && len(units) > max(1, lists.Count(units, measure.MatchString))
	return 2*len(amounts) > len(spellings) && len(units) <= mostUnits && !codes
}
