package infer

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// Distinct returns the column's different spellings in order of appearance, without the missing value.
// The result is shared, so do not change it.
func (c *Cells) Distinct() []string {
	c.countSpellings()
	return c.distinct
}

// Uses counts the rows of each spelling, and under "" the missing ones. It too is shared.
func (c *Cells) Uses() map[string]int {
	c.countSpellings()
	return c.uses
}

func (c *Cells) countSpellings() {
	if c.uses != nil {
		return
	}
	c.uses = map[string]int{}
	for i := range c.Values {
		name, known := c.Category(i), len(c.uses)
		c.uses[name]++
		if len(c.uses) > known && name != "" {
			c.distinct = append(c.distinct, name)
		}
	}
}

// Present counts the values that are not missing as categories.
func (c *Cells) Present() int { return len(c.Values) - c.Uses()[""] }

// numbers returns the different numbers, ascending, and how often each occurs.
func (c *Cells) numbers() (values []float64, counts []int) {
	byValue := map[float64]int{}
	for _, value := range c.Values {
		if !math.IsNaN(value) {
			byValue[value]++
		}
	}
	values = slices.Sorted(maps.Keys(byValue))
	return values, lists.Map(values, func(value float64) int { return byValue[value] })
}

// Levels turns spellings into the column's categories or classes: numbers by value, then text.
// Of several spellings of one value it keeps the commonest, or the first of those.
func (c *Cells) Levels(spellings []string) []string {
	var names, merged, alike []string
	uses := c.Uses()
	keyOf := keyFor(spellings, uses)
	spellings = slices.SortedStableFunc(slices.Values(spellings), func(a, b string) int { return uses[b] - uses[a] })
	same, similar := map[string]string{}, map[string]string{}
	for _, name := range spellings {
		key, loose := keyOf(name), literal.Loose(name)
		if first, ok := same[key]; ok {
			merged = append(merged, phrase.Quote(name)+" as "+phrase.Quote(first))
			continue
		}
		if first, ok := similar[loose]; ok {
			alike = append(alike, phrase.Quote(first)+" and "+phrase.Quote(name))
		}
		same[key], similar[loose] = name, name
		names = append(names, strings.Clone(name)) // or the schema would keep the whole column alive
	}
	if len(merged) > 0 {
		c.Warn("%s spells a value in two ways: read %s", c.Subject(), phrase.List(merged))
	}
	if len(alike) > 0 {
		c.Warn("%s has values that differ only in case, spacing, zeros or a full stop, and are kept apart: %s",
			c.Subject(), phrase.List(alike))
	}
	rank := func(name string) float64 {
		if value := literal.ParseNumber(name).Likeliest(); !math.IsNaN(value) {
			return value
		}
		return math.Inf(1)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(literal.Canonical(a), literal.Canonical(b)))
	})
	return names
}

// keyFor returns what the spellings of one value share. Case is no difference, unless it is the only one, as in the
// genotypes AA, Aa and aa, or the values are many single letters that are about as common in each case.
func keyFor(spellings []string, uses map[string]int) func(string) string {
	const fewLetters = 6
	if literal.AreTruths(spellings) {
		return func(name string) string { return strconv.Itoa(literal.Truth(name)) }
	}
	folded := func(name string) string { return literal.Folded(literal.Canonical(name)) }
	values, paired := map[string]bool{}, 0
	for _, name := range spellings {
		values[folded(name)] = true
		if lower := strings.ToLower(name); utf8.RuneCountInString(name) == 1 && lower != name && 3*min(uses[name], uses[lower]) > max(uses[name], uses[lower]) {
			paired++
		}
	}
	if delete(values, ""); len(values) == 1 || paired >= fewLetters {
		return literal.Canonical
	}
	return folded
}
