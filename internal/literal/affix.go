package literal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// affixes is what stands around a number's digits: at most one sign and one symbol.
type affixes struct {
	signed, negative bool
	symbol           rune
}

// strip takes them off in any order, as in -$12, $-12, $(12), (12 €), (12)% and 12.50-.
func (a *affixes) strip(text string) string {
	for text != "" && (!isDigit(text[0]) || !isDigit(text[len(text)-1])) {
		rest := a.stripSymbol(text)
		if rest == text {
			rest = a.stripSign(text)
		}
		if rest == text {
			break
		}
		text = rest
	}
	return text
}

func (a *affixes) stripSymbol(text string) string {
	if a.symbol != 0 {
		return text
	}
	afterCountry := strings.TrimLeftFunc(text, unicode.IsUpper) // R$, US$
	first, size := utf8.DecodeRuneInString(afterCountry)
	if unicode.Is(unicode.Sc, first) && len(text)-len(afterCountry) <= 3 {
		a.symbol = first
		return strings.TrimSpace(afterCountry[size:])
	}
	if last, size := utf8.DecodeLastRuneInString(text); last == '%' || unicode.Is(unicode.Sc, last) {
		a.symbol = last
		return strings.TrimSpace(text[:len(text)-size])
	}
	return text
}

func (a *affixes) stripSign(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	last := len(text) - 1
	switch {
	case a.signed:
		return text
	case text == "-" && a.symbol != 0: // an accountant's zero: $ -
		return "0"
	case first == '-' || first == '−' || first == '+':
		text = text[size:]
	case first == '(' && text[last] == ')':
		text = strings.TrimSpace(text[1:last])
	case text[last] == '-' && (a.symbol != 0 || strings.ContainsAny(text, ".,")): // but 1- is a grade
		text = text[:last]
	default:
		return text
	}
	a.signed, a.negative = true, first != '+'
	return text
}
