package dataset

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// frame is what every format is parsed into, before any column has a role.
type frame struct {
	format  string // for the summary
	rows    int
	columns []column
	named   bool          // a header names the columns
	images  *images       // in place of columns
	files   []string      // of each image, if it has one to itself
	labels  []column      // where the format, or a second file, keeps them apart
	weights *weightColumn // of a later file, once its columns are matched

	// The labels are indices, as in an image folder, into codeNames if the folder has them.
	coded     bool
	codeNames []string

	oneHot bool // the label was a column for each class

	// Of LIBSVM.
	firstIndex *int
	indices    []int // of the columns, if not all indices are
}

// column has either text or numbers. Both are made on demand, so that a parsed table is little larger than its file.
type column struct {
	name        string
	source      *source
	readText    func() []string
	readNumbers func() []float64
	caption     string // what a row of units says of it
	// indexLevels is set on the first columns, to their number, if the header leaves them unnamed.
	// There pandas and R write the row's index.
	indexLevels int
	// typed marks the rows whose text was a number in Go, and so has no thousands separator.
	typed      []bool
	notMissing []string // marks of the user's that are values in this column
}

// source is the file that a column came from.
type source struct {
	path  string
	lines []int    // each row's line, in a text file
	files []string // each row's file, in a folder of pictures
	// decimal returns the mark for a column whose own values leave it open.
	decimal func() literal.Mark
	custom  literal.Mark // the mark that goes with the separator, if one does
	forced  bool         // the user chose the mark
}

func (s *source) position(row int) string {
	if s.files != nil {
		return s.files[row]
	}
	if s.lines == nil {
		return fmt.Sprintf("%s: row %d", s.path, row+1)
	}
	return fmt.Sprintf("%s:%d", s.path, s.lines[row])
}

func positionalName(index int) string { return "column " + strconv.Itoa(index+1) }

// describeColumn returns `column "price"`, or `column 3` for one with no name.
func describeColumn(name string) string {
	if number, ok := strings.CutPrefix(name, "column "); ok && literal.LeadingDigits(number) == len(number) {
		return name
	}
	return "column " + phrase.Quote(name)
}

// makeNamesUnique renames the second "x" to "x (2)".
func makeNamesUnique(groups ...[]column) {
	uses := map[string]int{}
	for _, columns := range groups {
		for i := range columns {
			base := columns[i].name
			for uses[columns[i].name] > 0 {
				uses[base]++
				columns[i].name = fmt.Sprintf("%s (%d)", base, uses[base])
			}
			uses[columns[i].name] = 1
		}
	}
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.name
	}
	return names
}

func isWhole(value float64) bool { return value == math.Trunc(value) }

func countFunc[T any](values []T, matches func(T) bool) int {
	n := 0
	for _, value := range values {
		if matches(value) {
			n++
		}
	}
	return n
}
