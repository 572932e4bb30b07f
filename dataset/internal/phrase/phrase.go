// Package phrase words the parts of dataset's messages.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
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
func QuoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = Quote(item)
	}
	return List(quoted)
}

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
