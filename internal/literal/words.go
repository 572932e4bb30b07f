package literal

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Saved models depend on how text is cut up, so neither Words nor Tags may change.

// Words returns the runs of letters and digits, in lower case. A symbol is a word by itself, and so is a character of a script with no spaces.
func Words(text string) (words []string) {
	text = strings.ToLower(norm.NFKC.String(text))
	start := 0
	for i, char := range text + " " {
		alone := char > unicode.MaxLatin1 && IsUnspaced(char) || unicode.In(char, unicode.Sc, unicode.So)
		if !alone && (unicode.IsLetter(char) || unicode.IsDigit(char) || unicode.IsMark(char)) {
			continue
		}
		if i > start {
			words = append(words, text[start:i])
		}
		if start = i + len(string(char)); alone {
			words = append(words, string(char))
		}
	}
	return words
}

// IsUnspaced reports a character of a script that puts no spaces between its words.
func IsUnspaced(char rune) bool {
	return unicode.In(char, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

var otherSeparators = strings.NewReplacer("' '", ",", " / ", ",", " + ", ",") // the first is NumPy's

// Tags returns the items of a list such as wifi;lift or ["wifi", "lift"], in lower case.
func Tags(text string) (tags []string) {
	text = otherSeparators.Replace(strings.TrimPrefix(text, "c(")) // as R prints a list
	for item := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune(",;|\n", char) }) {
		if item = Folded(strings.Trim(item, " \t()[]{}\"'")); item != "" {
			tags = append(tags, item)
		}
	}
	return tags
}
