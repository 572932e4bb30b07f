package dataset

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/dataset/internal/lists"
)

// Column says how one column of a table is encoded.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Categories is in the user's spelling. The category "" stands for a missing value.
	Categories []string `json:"categories,omitempty"`
	// Numbered holds the rarer categories of a large table. They share one more feature, which is their place here, from 1.
	Numbered []string `json:"numbered,omitempty"`
	// Hashes stand for the words or tags that have a feature, the commonest first. docs/format.md says how they are made.
	Hashes []uint32 `json:"hashes,omitempty"`
	// Fill replaces a missing value: it is the training mean, to rounding. Where it is nil, a missing value is an error.
	Fill *float64 `json:"fill,omitempty"`
	// Gaps is set if training had missing numbers or times here. See [Column.GapCode].
	Gaps bool `json:"gaps,omitempty"`
	// Estimates, one for each feature, take the place of Fill or of no category where training had no gap.
	Estimates []Estimate `json:"estimates,omitempty"`
	// Offset and Unit are set only where float32 would lose the column, as it would timestamps.
	// A Unit of 0 means 1.
	Offset float64 `json:"offset,omitempty"`
	Unit   float64 `json:"unit,omitempty"`

	// Range is where training's numbers or times lay, before Offset and Unit. An older model has none.
	Range *Range `json:"range,omitempty"`
	// Decimal is the training file's decimal mark, which settles a number such as 1,234.
	Decimal DecimalMark `json:"decimal,omitempty"`
	// Symbol is the currency or percent sign that its numbers had.
	Symbol string `json:"symbol,omitempty"`
	// DateOrder is set if its dates needed one. FirstYear starts the century in which a year of two digits lies.
	DateOrder DateOrder `json:"date_order,omitempty"`
	FirstYear int       `json:"first_year,omitempty"`
	// Clock is set if its values are durations or times of day. It is "h:mm" or "m:ss", which says how 3:45 is read.
	Clock string `json:"clock,omitempty"`
	// Caption is what it had in a row of units below the header.
	Caption string `json:"caption,omitempty"`
	// NotMissing lists the marks for a missing value that are values of this label.
	NotMissing []string `json:"not_missing,omitempty"`
}

// A Kind says what a column becomes.
type Kind string

// The kinds.
const (
	KindNumber   Kind = "number"   // one feature: (value − Offset) / Unit
	KindTime     Kind = "time"     // likewise, of a date or time in seconds since 1970
	KindDuration Kind = "duration" // likewise, of a duration or a time of day in seconds
	KindCategory Kind = "category" // one feature, 0 or 1, for each of Categories, and one for all that are Numbered
	KindText     Kind = "text"     // one feature, 0 or 1, for each word in Hashes
	KindTags     Kind = "tags"     // likewise, for each item of a list
	KindLabel    Kind = "label"    // the class, or a target
	KindWeight   Kind = "weight"   // how much the row counts
	KindIgnored  Kind = "ignored"
)

// A DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

// Features returns how many features of X the column becomes: none for a label, a weight or an ignored one.
func (c Column) Features() int {
	if c.IsQuantity() {
		return 1
	}
	return len(c.Categories) + min(1, len(c.Numbered)) + len(c.Hashes)
}

// IsQuantity reports a column of numbers, times or durations.
func (c Column) IsQuantity() bool {
	return c.Kind == KindNumber || c.Kind == KindTime || c.Kind == KindDuration
}

// Value returns the quantity that a feature stands for.
func (c Column) Value(feature float64) float64 { return feature*cmp.Or(c.Unit, 1) + c.Offset }

// Describe returns what the column's features in one row stand for, as far as they show it. A missing value is "".
func (c Column) Describe(features []float64) string {
	if gap, ok := c.GapCode(); ok && float32(features[0]) == gap {
		return ""
	}
	return codings[c.Kind].describe(&c, features)
}

func (c Column) isFeature() bool { return c.Features() > 0 }

func (c Column) kind() Kind { return c.Kind }

// ofKind returns the columns, or the bindings, that are of any of the kinds.
func ofKind[C interface{ kind() Kind }](columns []C, kinds ...Kind) []C {
	return lists.Filter(columns, func(c C) bool { return slices.Contains(kinds, c.kind()) })
}

func namesOf(columns []Column) []string {
	return lists.Map(columns, func(c Column) string { return c.Name })
}
