package dataset

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type decimalMark byte

const (
	unknownMark  decimalMark = 0
	decimalPoint decimalMark = '.'
	decimalComma decimalMark = ','
)

// number is a cell read with each decimal mark, and NaN where that makes it no number.
type number struct {
	point, comma float64
	symbol       rune // a currency sign or %
}

// likeliest is for a value that has no column to settle its mark.
func (n number) likeliest() float64 {
	if math.IsNaN(n.point) {
		return n.comma
	}
	return n.point
}

// ambiguous reports a number such as 1,234.
func (n number) ambiguous() bool { return n.point < n.comma || n.point > n.comma }

func isNumber(text string) bool { return !math.IsNaN(parseNumber(text).likeliest()) }

// parseNumber reads a number as programs and spreadsheets write it: -1.5e3, 1.234,5, 1 234, $12, (12.50), 45%.
func parseNumber(text string) number {
	text, negative, symbol := stripAffixes(text)
	divisor := 1.0
	if symbol == '%' {
		divisor = 100
	}
	if negative {
		divisor = -divisor
	}
	point := parseUnsigned(text, decimalPoint) / divisor
	if strings.IndexByte(text, '.') < 0 && strings.IndexByte(text, ',') < 0 {
		return number{point, point, symbol}
	}
	return number{point, parseUnsigned(text, decimalComma) / divisor, symbol}
}

// stripAffixes removes one sign, or an accountant's brackets, and one currency or percent sign.
func stripAffixes(text string) (rest string, negative bool, symbol rune) {
	signed := len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')'
	if signed {
		text, negative = text[1:len(text)-1], true
	}
	for text != "" && !isDigit(text[0]) {
		first, size := utf8.DecodeRuneInString(text)
		switch {
		case !signed && (first == '-' || first == '−' || first == '+'):
			signed, negative, text = true, first != '+', text[size:]
			continue
		case symbol == 0 && unicode.Is(unicode.Sc, first):
			symbol, text = first, strings.TrimSpace(text[size:])
			continue
		}
		break
	}
	if symbol == 0 && text != "" && !isDigit(text[len(text)-1]) {
		if last, size := utf8.DecodeLastRuneInString(text); last == '%' || unicode.Is(unicode.Sc, last) {
			symbol, text = last, strings.TrimSpace(text[:len(text)-size])
		}
	}
	return text, negative, symbol
}

func isWhole(value float64) bool { return value == math.Trunc(value) }

func isDigit(char byte) bool { return '0' <= char && char <= '9' }

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func parseUnsigned(text string, mark decimalMark) float64 {
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") {
		return math.Inf(1)
	}
	text = ungroup(text, mark)
	digits := leadingDigits(text)
	rest := text[digits:]
	if rest != "" && rest[0] == byte(mark) {
		decimals := leadingDigits(rest[1:])
		if mark == decimalComma {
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
func ungroup(text string, mark decimalMark) string {
	lead := leadingDigits(text)
	if lead == 0 || lead > 3 || lead == len(text) || text[0] == '0' {
		return text
	}
	group, size := utf8.DecodeRuneInString(text[lead:])
	if group == rune(mark) || !strings.ContainsRune(".,'’ \u00a0\u202f\u2009", group) {
		return text
	}
	separator, rest, last := text[lead:lead+size], text[lead:], 0
	for strings.HasPrefix(rest, separator) {
		last = leadingDigits(rest[size:])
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

// markVotes counts the values that are numbers with only one of the marks.
type markVotes struct{ point, comma int }

func (v *markVotes) add(n number) {
	switch point, comma := !math.IsNaN(n.point), !math.IsNaN(n.comma); {
	case point && !comma:
		v.point++
	case comma && !point:
		v.comma++
	}
}

func (v *markVotes) winner() decimalMark {
	switch {
	case v.comma > v.point:
		return decimalComma
	case v.point > 0:
		return decimalPoint
	}
	return unknownMark
}
