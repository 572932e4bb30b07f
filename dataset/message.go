package dataset

import (
	"fmt"
	"strconv"
	"strings"
)

// quote quotes a user's text for a message, shortened and with control characters escaped.
func quote(text string) string {
	const longest = 60
	if short := fmt.Sprintf("%.*s", longest, text); len(short) < len(text) {
		text = short + "…"
	}
	return strconv.Quote(text)
}

// list joins the first few items for a message, and counts the rest.
func list(items []string) string {
	const most = 6
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), len(items)-most+1)
	}
	return strings.Join(items, ", ")
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return list(quoted)
}

// count returns "1 row" or "2 rows".
func count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
