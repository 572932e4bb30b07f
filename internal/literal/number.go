// Package literal reads one cell of text as a number, a time, a duration, a missing value, a name or words.
package literal

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Mark is a decimal mark.
type Mark string

// The marks.
const (
	UnknownMark Mark = ""
	Point       Mark = "."
	Comma       Mark = ","
)

// Other returns the comma for the point, and the point for the comma.
func (m Mark) Other() Mark {
	if m == Point {
		return Comma
	}
	return Point
}

// Number is a cell read with each decimal mark, and NaN where that makes it no number.
type Number struct {
	Point, Comma float64
	Symbol       rune // a currency sign or %
}

// Likeliest is for a value that has no column to settle its mark.
func (n Number) Likeliest() float64 {
	if math.IsNaN(n.Point) {
		return n.Comma
	}
	return n.Point
}

// With returns the number as the given mark makes it.
func (n Number) With(mark Mark) float64 {
	if mark == Comma {
		return n.Comma
	}
	return n.Point
}

// Ambiguous reports a number such as 1,234.
func (n Number) Ambiguous() bool { return n.Point < n.Comma || n.Point > n.Comma }

// IsNumber reports whether text is a number with either mark.
func IsNumber(text string) bool { return !math.IsNaN(ParseNumber(text).Likeliest()) }

// ParseNumber reads a number as programs and spreadsheets write it: -1.5e3, 1.234,5, 1 234, $12, (12.50), 45%.
func ParseNumber(text string) Number {
	var around affixes
	text = around.strip(text)
	symbol := around.symbol
	divisor := 1.0
	if symbol == '%' {
		divisor = 100
	}
	if around.negative {
		divisor = -divisor
	}
	point := parseUnsigned(text, Point) / divisor
	if strings.IndexByte(text, '.') < 0 && strings.IndexByte(text, ',') < 0 {
		return Number{point, point, symbol}
	}
	return Number{point, parseUnsigned(text, Comma) / divisor, symbol}
}

func isDigit(char byte) bool { return '0' <= char && char <= '9' }

// LeadingDigits counts the digits that text starts with.
func LeadingDigits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// IsDigits reports whether text is one or more digits.
func IsDigits(text string) bool { return text != "" && LeadingDigits(text) == len(text) }

func parseUnsigned(text string, mark Mark) float64 {
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") {
		return math.Inf(1)
	}
	text = ungroup(text, mark)
	digits := LeadingDigits(text)
	rest := text[digits:]
	if rest != "" && rest[0] == mark[0] {
		decimals := LeadingDigits(rest[1:])
		if mark == Comma {
			if decimals == 0 { // NumPy writes "1.", but "1," is a number and a separator
				return math.NaN()
			}
			text = strings.Replace(text, ",", ".", 1)
		}
		digits, rest = digits+decimals, rest[1+decimals:]
	}
	if digits == 0 || rest != "" && rest[0] != 'e' && rest[0] != 'E' || strings.Contains(rest, "_") {
		return math.NaN()
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil && !math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}

// ungroup removes well-placed thousands separators, and otherwise returns text as it is.
func ungroup(text string, mark Mark) string {
	lead := LeadingDigits(text)
	if lead == 0 || lead > 3 || lead == len(text) || text[0] == '0' {
		return text
	}
	group, size := utf8.DecodeRuneInString(text[lead:])
	if group == rune(mark[0]) || !strings.ContainsRune(".,'’ \u00a0\u202f\u2009", group) {
		return text
	}
	separator, rest, last := text[lead:lead+size], text[lead:], 0
	for strings.HasPrefix(rest, separator) {
		last = LeadingDigits(rest[size:])
		if lakh := last == 2 && group == ','; last != 3 && !lakh {
			return text
		}
		rest = rest[size+last:]
	}
	if last != 3 {
		return text
	}
	return strings.ReplaceAll(text[:len(text)-len(rest)], separator, "") + rest
}

// Votes counts the values that are numbers with only one of the marks.
type Votes struct{ Point, Comma int }

// Add counts one value.
func (v *Votes) Add(n Number) {
	switch point, comma := !math.IsNaN(n.Point), !math.IsNaN(n.Comma); {
	case point && !comma:
		v.Point++
	case comma && !point:
		v.Comma++
	}
}

// Winner returns the commoner mark.
func (v *Votes) Winner() Mark {
	switch {
	case v.Comma > v.Point:
		return Comma
	case v.Point > 0:
		return Point
	}
	return UnknownMark
}

// IsPadded reports a whole number with a leading zero, such as 042.
func IsPadded(text string) bool { return len(text) > 1 && text[0] == '0' && IsDigits(text) }
