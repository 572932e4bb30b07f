// Package table guesses the layout of delimited text: its separator, titles, header, comments and closing notes.
package table

import (
	"github.com/pkg/errors"

	"github.com/mercer/mercer/internal/literal"
)

// MaxColumns is the limit on a table's width.
const MaxColumns = 100_000

// Config is what is known of a file before it is read.
type Config struct {
	Path      string // for messages
	Separator rune   // 0 to guess it
	Header    string // "yes", "no", or "" to guess
	Decimal   literal.Mark
	Missing   literal.Missing
	Training  Training // nil for a training file
	// KeepBlank makes a row such as ",,," one of missing values.
	KeepBlank bool
	// CheckSize can refuse a table while it grows.
	CheckSize func(rows, columns int) error
	Warn      func(format string, args ...any)
}

// Training answers from the training file what a later file, which may have a single row, leaves open.
type Training interface {
	// IsOnlyFeature reports whether the training file had one feature column, of this name.
	IsOnlyFeature(name string) bool
	// NamesFeatures reports whether a row is mostly the training file's column names.
	NamesFeatures(cells []string) bool
	// CountCategories counts the cells that are categories that the training file had in their place.
	CountCategories(cells []string) int
	IsCategory(word string) bool
	// AreUnits reports whether a row is what the training file had below these names, and skipped.
	AreUnits(names, cells []string) bool
	// ExplainsWidth reports whether so many columns can be matched by position.
	ExplainsWidth(width int) bool
}

// A Limit ends a chunk of rows, when either figure is reached. The zero value never does.
type Limit struct{ Rows, Bytes int }

// Reached reports whether a chunk is full.
func (l Limit) Reached(rows, bytes int) bool {
	return l != Limit{} && (rows >= l.Rows || bytes >= l.Bytes)
}

// Table is rows of data, by column.
type Table struct {
	Format  string // in words
	Named   bool   // a header names the columns
	Columns []Column
	Lines   []int // of each row
	// Decimal returns the mark for a column whose own values leave it open.
	Decimal func() literal.Mark
	Custom  literal.Mark // the mark that goes with the separator, if one does
}

// Column has an empty name where the header gives it none.
type Column struct {
	Name  string
	Units string // from a row below the header
	Cells *Packed
}

func (c *Config) namesFeatures(row record) bool {
	return c.Training != nil && c.Training.NamesFeatures(row.cells)
}

// CheckColumns refuses a table that is too wide.
func CheckColumns(path string, columns int) error {
	if columns > MaxColumns {
		return errors.Errorf("%s: %d columns are above the limit of %d", path, columns, MaxColumns)
	}
	return nil
}

func errNoRows(path string) error { return errors.Errorf("%s: there are no rows of data", path) }
