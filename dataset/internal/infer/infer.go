// Package infer decides from a column's cells what it is: numbers, times, categories or text, a row ID, a class or a target.
// It sees only [frame.Column]s, so every format gets the same decisions.
package infer

// A Kind is what a column holds. Its values are those of dataset.Kind.
type Kind string

// The kinds.
const (
	Number   Kind = "number"
	Time     Kind = "time"
	Duration Kind = "duration"
	Tags     Kind = "tags"
	Text     Kind = "text"
	Category Kind = "category"
	Ignored  Kind = "ignored"
)

// FewValues is as many different values as a column can have and still plainly be categories or classes.
const FewValues = 20

// rules are tried in order, until one returns a kind or an error.
var rules = []func(*Cells) (Kind, error){
	rowIndex, truths, digitCodes, epochs, tags, numbers, empty, times, durations, freeText, quantities, identifiers,
}

// Column decides what parsed cells are, and warns where it may be wrong. It leaves times and durations parsed as such.
func Column(c *Cells) (Kind, error) {
	for _, rule := range rules {
		if kind, err := rule(c); kind != "" || err != nil {
			return kind, err
		}
	}
	return Category, nil
}
