package delimited

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// chooseSeparator takes the separator that cuts the most lines into the same number of clean cells.
func (r *reader) chooseSeparator(lines []string) rune {
	if r.Separator != 0 {
		return r.Separator
	}
	quoted := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, `"`) })
	// A single column's decimal commas would pass for separators.
	if len(lines) == 0 || r.isOnlyFeature(strings.Trim(lines[0], `"`)) {
		return noSeparator
	}
	// Every line is one cell, titles too, so a single column has to win clearly.
	best, bestScore := noSeparator, float64(lists.Count(lines, isClean))/4
	for _, separator := range "\t;|, " { // a tie goes to the one that is rarer inside values
		if separator == ',' && r.Decimal == literal.Comma && !quoted {
			continue
		}
		if score := separatorScore(lines, separator); score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

func separatorScore(lines []string, separator rune) float64 {
	var rows []record
	for _, line := range lines {
		if cells := splitLine(line, separator); len(cells) > 1 {
			rows = append(rows, record{cells: cells})
		}
	}
	width := commonestWidth(rows)
	matching, clean, numbers := 0, 0, 0
	isProse := func(cell string) bool { return isClean(punctuation.Replace(cell)) }
	for _, row := range rows {
		if len(row.cells) == width {
			matching, clean, numbers = matching+1, clean+lists.Count(row.cells, isProse), numbers+row.numbers()
		}
	}
	if prose := separator == ' ' && numbers == 0 && matching < len(lines)*9/10; prose || matching == 0 {
		return 0
	}
	// A header tells the separator from one between tags, which it lacks.
	if first := (record{cells: splitLine(lines[0], separator)}); separator != ' ' && len(first.cells) == width && first.numbers() == 0 {
		clean += clean / 2
	}
	return float64(clean) / float64(width)
}

var punctuation = strings.NewReplacer(", ", " ", "; ", " ")

// splitLine cuts one line on its own, so that a stray quote spoils no other.
func splitLine(line string, separator rune) []string {
	if separator == ' ' {
		line = unifySpaces(line)
	}
	cells, _ := newCSVReader(strings.NewReader(line), separator).Read()
	cells = cells[:min(len(cells), frame.MaxColumns+1)]
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// isClean reports whether a cell shows no sign of another separator.
func isClean(cell string) bool {
	if literal.IsNumber(strings.TrimSpace(cell)) {
		return true
	}
	first, rest, spaced := strings.Cut(cell, " ")
	second, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return !strings.ContainsAny(cell, "\t;|,") && (!spaced || !literal.IsNumber(first) || !literal.IsNumber(second))
}

// commonestWidth counts rows of one cell, which are mostly titles, only if there are no others.
func commonestWidth(rows []record) int {
	counts, best := map[int]int{}, 1
	for _, row := range rows {
		if width := len(row.cells); width > 1 && (!row.isComment() || row.numbers() > 0) {
			if counts[width]++; counts[width] >= counts[best] {
				best = width
			}
		}
	}
	return best
}

var separatorNames = map[rune]string{
	noSeparator: "one column",
	',':         "comma-separated", ';': "semicolon-separated", '\t': "tab-separated", ' ': "space-separated",
}

func describeSeparator(separator rune) string {
	return cmp.Or(separatorNames[separator], "separated by "+strconv.QuoteRune(separator))
}
