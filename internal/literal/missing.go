package literal

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
)

// Missing knows the spellings of a missing value. Its fields hold the user's own.
type Missing struct {
	text    map[string]bool
	numbers map[float64]bool
	values  []string // usual marks that are values here
}

// NewMissing takes the user's own marks.
func NewMissing(marks []string) Missing {
	m := Missing{text: map[string]bool{}, numbers: map[float64]bool{}}
	for _, mark := range marks {
		mark = strings.TrimSpace(mark)
		m.text[mark] = true
		if value := ParseNumber(mark).Likeliest(); !math.IsNaN(value) {
			m.numbers[value], m.numbers[float64(float32(value))] = true, true
		}
	}
	return m
}

// NoMarks takes only an empty cell for missing text.
var NoMarks = NewMissing([]string{""})

// UsualMarks stand for missing text, unless the user named others.
// They are strict about spelling, because "None", "Na" and "-" are often categories.
var UsualMarks = []string{"?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`}

// AmongText reports whether a cell in a column of text is missing.
func (m Missing) AmongText(cell string) bool {
	if len(m.text) > 0 {
		return cell == "" || m.text[cell]
	}
	return cell == "" || slices.Contains(UsualMarks, cell) && !slices.Contains(m.values, cell)
}

// AmongNumbers reports whether a cell in a column of numbers is missing.
func (m Missing) AmongNumbers(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", `\n`, "none", "-", "–", "—", ".":
		return true
	}
	return m.text[cell]
}

// IsPadding includes the byte-order mark, which joining two files leaves inside the text.
func IsPadding(char rune) bool { return unicode.IsSpace(char) || char == '\ufeff' || char == '\u200b' }

// Trim takes the padding off a cell.
func Trim(text string) string { return strings.TrimFunc(text, IsPadding) }

// HasOwn reports whether the user gave any marks.
func (m Missing) HasOwn() bool { return len(m.text) > 0 }

// HasNumber reports whether a value is one of the user's marks.
func (m Missing) HasNumber(value float64) bool { return len(m.numbers) > 0 && m.numbers[value] }

// Numbers returns the values of which HasNumber is true, ascending.
func (m Missing) Numbers() []float64 { return slices.Sorted(maps.Keys(m.numbers)) }

// SpellsNumber reports whether a cell is a number that is one of the user's marks, as -999.0 is -999.
func (m Missing) SpellsNumber(cell string) bool {
	return len(m.numbers) > 0 && m.numbers[ParseNumber(cell).Likeliest()]
}

// Without returns m less some marks.
func (m Missing) Without(marks []string) Missing {
	if len(marks) == 0 {
		return m
	}
	less := NewMissing(slices.DeleteFunc(slices.Collect(maps.Keys(m.text)), NewMissing(marks).AmongText))
	less.values = marks
	return less
}
