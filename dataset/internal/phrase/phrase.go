// Package phrase words dataset's errors and warnings.
package phrase

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// Quote quotes a user's text for a message, shortened and with control characters escaped.
func Quote(text string) string {
	const longest = 60
	if short := fmt.Sprintf("%.*s", longest, text); len(short) < len(text) {
		text = short + "…"
	}
	return strconv.Quote(text)
}

// List joins the first few items for a message, and counts the rest.
func List(items []string) string {
	const most = 6
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), len(items)-most+1)
	}
	return strings.Join(items, ", ")
}

// QuoteList is a List of quoted items.
func QuoteList(items []string) string { return List(lists.Map(items, Quote)) }

// Count returns "1 row" or "2 rows".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Column returns `column "price"`, or `column 3` for one with no name.
func Column(name string) string {
	if number, ok := strings.CutPrefix(name, "column "); ok && literal.IsDigits(number) {
		return name
	}
	return "column " + Quote(name)
}

// Shape returns "3×32×32".
func Shape(shape []int) string { return strings.Join(lists.Map(shape, strconv.Itoa), "×") }
