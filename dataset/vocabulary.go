package dataset

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// vocabulary finds a category, class or column by its name, however a later file spells it.
type vocabulary struct {
	exact, canonical, byValue, folded map[string]int
}

const notFound = -1

func newVocabulary(names []string) *vocabulary {
	v := &vocabulary{map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}}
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
	claim(v.byValue, byValue(name))
	claim(v.folded, folded(name))
}

// find prefers the exact spelling, then the same value, then a code that a spreadsheet has taken for a number,
// then the same words in another case. A name that could be two is neither.
func (v *vocabulary) find(name string) int {
	if index, ok := v.exact[name]; ok {
		return index
	}
	if index, ok := v.canonical[canonical(name)]; ok {
		return index
	}
	if index, ok := v.byValue[byValue(name)]; ok {
		return index
	}
	if index, ok := v.folded[folded(name)]; ok {
		return index
	}
	return notFound
}

// code matches what equals another number only by accident: 042, 250.10 and 1E5.
var code = regexp.MustCompile(`^(0\d[\d.]*|\d+\.\d*[1-9]0+|\d+[eE]\d+)$`)

// canonical is the same for "1", "+1" and "1.0", and for both Unicode forms of "é", but keeps codes apart.
func canonical(name string) string {
	if literal.LeadingDigits(name) > 0 && code.MatchString(name) {
		return name
	}
	return byValue(name)
}

func byValue(name string) string {
	const exactBelow = 1e15 // longer codes would collide as floats
	n := literal.ParseNumber(name)
	if n.Symbol == 0 && math.Abs(n.Likeliest()) < exactBelow && !strings.HasPrefix(name, "(") {
		return strconv.FormatFloat(n.Likeliest()+0, 'g', -1, 64) // + 0 turns -0 into 0
	}
	return norm.NFC.String(name)
}

func folded(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(name)), " "))
}

// loosely is the same for values that are likely to be one, typed in two ways.
func loosely(name string) string {
	return strings.TrimSuffix(folded(norm.NFKC.String(byValue(name))), ".")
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
	same, similar := map[string]string{}, map[string]string{}
	for _, name := range spellings {
		if first, ok := same[canonical(name)]; ok {
			merged = append(merged, phrase.Quote(name)+" as "+phrase.Quote(first))
			continue
		}
		if first, ok := similar[loosely(name)]; ok {
			alike = append(alike, phrase.Quote(first)+" and "+phrase.Quote(name))
		}
		same[canonical(name)], similar[loosely(name)] = name, name
		names = append(names, strings.Clone(name)) // or the schema would keep the whole column alive
	}
	if len(merged) > 0 {
		r.warn("%s spells a value in two ways: read %s", c.subject(), phrase.List(merged))
	}
	if len(alike) > 0 {
		r.warn("%s has values that differ only in case, spacing, zeros or a full stop, and are kept apart: %s",
			c.subject(), phrase.List(alike))
	}
	rank := func(name string) float64 {
		if value := literal.ParseNumber(name).Likeliest(); !math.IsNaN(value) {
			return value
		}
		return math.Inf(1)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(canonical(a), canonical(b)))
	})
	return names
}
