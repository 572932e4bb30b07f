package literal

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Vocabulary finds a category, class or column by its name, however a later file spells it. The zero value is empty.
type Vocabulary struct {
	exact map[string]int
	byKey [len(keys)]map[string]int
	// truths has the indices of false and true, if those are all its values.
	truths map[int]int
}

// keys are the ways to match a name that is not spelled alike, from the strictest.
var keys = [...]func(string) string{Canonical, ByValue, Folded}

// NewVocabulary gives each name its index.
func NewVocabulary(names []string) (v Vocabulary) {
	for i, name := range names {
		v.Add(name, i)
	}
	values := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	if AreTruths(values) || len(values) == 2 && Truth(values[0])+Truth(values[1]) == 1 { // such as t and 0
		v.truths = map[int]int{}
		for i, name := range names {
			v.truths[Truth(name)] = i
		}
		delete(v.truths, -1)
	}
	return v
}

// Add adds a name.
func (v *Vocabulary) Add(name string, index int) {
	if v.exact == nil {
		*v = Vocabulary{exact: map[string]int{}, byKey: [...]map[string]int{{}, {}, {}}}
	}
	v.exact[name] = index
	for i, keyOf := range keys {
		key, found := keyOf(name), index
		if _, taken := v.byKey[i][key]; taken {
			found = -1
		}
		v.byKey[i][key] = found
	}
}

// Exact returns the index of a name that is spelled just so. It is much faster than a Find that fails.
func (v *Vocabulary) Exact(name string) (index int, ok bool) {
	index, ok = v.exact[name]
	return index, ok
}

// Find returns a name's index, or −1. It prefers the exact spelling, then the same value, then a code that a
// spreadsheet has taken for a number, then the same words in another case, then another word for true or false.
// A name that could be two is neither.
func (v *Vocabulary) Find(name string) int {
	if index, ok := v.exact[name]; ok {
		return index
	}
	for i, keyOf := range keys {
		if index, ok := v.byKey[i][keyOf(name)]; ok {
			return index
		}
	}
	if index, ok := v.truths[Truth(name)]; ok {
		return index
	}
	return -1
}

// code matches what equals another number only by accident: 042, 250.10 and 1E5.
var code = regexp.MustCompile(`^(0\d[\d.]*|\d+\.\d*[1-9]0+|\d+[eE]\d+)$`)

// Canonical is [ByValue], but keeps codes such as 042 and 42 apart.
func Canonical(name string) string {
	if LeadingDigits(name) > 0 && code.MatchString(name) {
		return name
	}
	return ByValue(name)
}

// ByValue is the same for "1", "+1" and "1.0", and for both Unicode forms of "é".
func ByValue(name string) string {
	const exactBelow = 1e15 // longer codes would collide as floats
	n := ParseNumber(name)
	if n.Symbol == 0 && math.Abs(n.Likeliest()) < exactBelow && !strings.HasPrefix(name, "(") {
		return strconv.FormatFloat(n.Likeliest()+0, 'g', -1, 64) // + 0 turns -0 into 0
	}
	return norm.NFC.String(name)
}

// Folded is the same for names that differ only in case and spacing.
func Folded(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(name)), " "))
}

// Loose is the same for values that are probably one, typed in two ways.
func Loose(name string) string {
	return strings.TrimSuffix(Folded(norm.NFKC.String(ByValue(name))), ".")
}
