package infer

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// Distinct returns the column's different spellings in order of appearance, without the missing value.
// The result is shared, so do not change it.
func (c *Cells) Distinct() []string {
	if c.distinct == nil {
		seen := map[string]bool{"": true}
		for i := range c.Values {
			if name := c.Category(i); !seen[name] {
				seen[name], c.distinct = true, append(c.distinct, name)
			}
		}
	}
	return c.distinct
}

// Present counts the values that are not missing as categories.
func (c *Cells) Present() (n int) {
	for i := range c.Values {
		if c.Category(i) != "" {
			n++
		}
	}
	return n
}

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
// Of two spellings of one value it keeps the first.
func (c *Cells) Levels(spellings []string) []string {
	var names, merged, alike []string
	same, similar := map[string]string{}, map[string]string{}
	for _, name := range spellings {
		canonical, loose := literal.Canonical(name), literal.Loose(name)
		if first, ok := same[canonical]; ok {
			merged = append(merged, phrase.Quote(name)+" as "+phrase.Quote(first))
			continue
		}
		if first, ok := similar[loose]; ok {
			alike = append(alike, phrase.Quote(first)+" and "+phrase.Quote(name))
		}
		same[canonical], similar[loose] = name, name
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
