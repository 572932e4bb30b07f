package literal

import (
	"maps"
	"slices"
	"strings"
)

// truths has the spellings of false and of true, in pairs.
var truths = [][2]string{{"false", "true"}, {"f", "t"}, {"no", "yes"}, {"n", "y"}, {"0", "1"}, {"0.0", "1.0"}}

// Truth returns 1 for True, t, yes or 1 in any case, 0 for their opposites, and otherwise −1.
func Truth(text string) int {
	for _, pair := range truths {
		if at := slices.IndexFunc(pair[:], func(word string) bool { return strings.EqualFold(word, text) }); at >= 0 {
			return at
		}
	}
	return -1
}

// TruthSpellings returns all that [Truth] knows, in lower case.
func TruthSpellings() (spellings []string) {
	for _, pair := range truths {
		spellings = append(spellings, pair[:]...)
	}
	return spellings
}

// AreTruths reports whether some names, apart from "", all say true or false.
// A letter needs its opposite among them, since F may be female, and N beside T and F may be neither.
func AreTruths(names []string) bool {
	initials, letters := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		if name = strings.ToLower(name); name == "" {
			continue
		}
		if Truth(name) < 0 {
			return false
		}
		if initials[name[:1]] = true; len(name) == 1 && !IsDigits(name) {
			letters[name] = true
		}
	}
	opposites := map[string]string{"t": "f", "f": "t", "y": "n", "n": "y"}
	return len(initials) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(letters)), func(letter string) bool { return !initials[opposites[letter]] })
}
