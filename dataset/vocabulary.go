package dataset

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// vocabulary finds a category, class or column by its name, however a later file spells it.
type vocabulary struct {
	exact, canonical, folded map[string]int
}

const notFound = -1

func newVocabulary(names []string) *vocabulary {
	v := &vocabulary{exact: map[string]int{}, canonical: map[string]int{}, folded: map[string]int{}}
	for i, name := range names {
		v.add(name, i)
	}
	return v
}

func (v *vocabulary) add(name string, index int) {
	v.exact[name] = index
	claim := func(keys map[string]int, key string) {
		if _, taken := keys[key]; taken {
			keys[key] = notFound
		} else {
			keys[key] = index
		}
	}
	claim(v.canonical, canonical(name))
	claim(v.folded, folded(name))
}

// find prefers the exact spelling, then the same number or characters, then the same words in another case.
func (v *vocabulary) find(name string) int {
	if index, ok := v.exact[name]; ok {
		return index
	}
	if index, ok := v.canonical[canonical(name)]; ok {
		return index
	}
	if index, ok := v.folded[folded(name)]; ok {
		return index
	}
	return notFound
}

// canonical is the same for "1", "+1" and "1.0", and for both Unicode forms of "é".
func canonical(name string) string {
	const exactBelow = 1e15 // longer codes would collide as floats
	if n := parseNumber(name); n.symbol == 0 && math.Abs(n.likeliest()) < exactBelow && !strings.HasPrefix(name, "(") {
		return strconv.FormatFloat(n.likeliest()+0, 'g', -1, 64) // + 0 turns -0 into 0
	}
	return norm.NFC.String(name)
}

func folded(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(name)), " "))
}

// spellings returns a column's distinct values in order of appearance, without the missing one.
func (c *cells) spellings() (distinct []string, missing int) {
	seen := map[string]bool{}
	for i := range c.values {
		switch name := c.category(i); {
		case name == "":
			missing++
		case !seen[name]:
			seen[name] = true
			distinct = append(distinct, name)
		}
	}
	return distinct, missing
}

// sortedNames turns a column's spellings into its categories or classes: numbers by value, then text.
// Of two spellings of one value it keeps the first.
func (r *reader) sortedNames(c *cells, spellings []string) []string {
	var names, merged, alike []string
	byValue, byWords := map[string]string{}, map[string]string{}
	for _, name := range spellings {
		if first, ok := byValue[canonical(name)]; ok {
			merged = append(merged, quote(name)+" as "+quote(first))
			continue
		}
		if first, ok := byWords[folded(name)]; ok {
			alike = append(alike, quote(first)+" and "+quote(name))
		}
		byValue[canonical(name)], byWords[folded(name)] = name, name
		names = append(names, strings.Clone(name)) // or the schema would keep the whole column alive
	}
	if len(merged) > 0 {
		r.warn("%s spells a value in two ways: read %s", c.subject(), list(merged))
	}
	if len(alike) > 0 {
		r.warn("%s has values that differ only in case or spacing, and are kept apart: %s", c.subject(), list(alike))
	}
	rank := func(name string) float64 {
		if value := parseNumber(name).likeliest(); !math.IsNaN(value) {
			return value
		}
		return math.Inf(1)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(canonical(a), canonical(b)))
	})
	return names
}
