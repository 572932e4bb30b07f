package dataset

import (
	"math"
	"strings"
)

// missingMarks knows the spellings of a missing value. Its fields hold the user's own.
type missingMarks struct {
	text    map[string]bool
	numbers map[float64]bool
}

func newMissingMarks(marks []string) missingMarks {
	m := missingMarks{text: map[string]bool{}, numbers: map[float64]bool{}}
	for _, mark := range marks {
		mark = strings.TrimSpace(mark)
		m.text[mark] = true
		if value := parseNumber(mark).likeliest(); !math.IsNaN(value) {
			m.numbers[value], m.numbers[float64(float32(value))] = true, true
		}
	}
	return m
}

// amongText is strict about spelling, because "None", "Na" and "-" are often categories.
func (m missingMarks) amongText(cell string) bool {
	if len(m.text) > 0 {
		return cell == "" || m.text[cell]
	}
	switch cell {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`:
		return true
	}
	return false
}

func (m missingMarks) amongNumbers(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", `\n`, "none", "-", "–", "—", ".":
		return true
	}
	return m.text[cell]
}
