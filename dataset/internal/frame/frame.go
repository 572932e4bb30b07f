// Package frame is the interface between dataset and its file formats.
// A format is given a [Request], and answers it with one or more [Frame]s.
package frame

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// A Frame is consecutive rows of a file, before any column has a role.
type Frame struct {
	Format  string // in words, for the summary
	Rows    int
	Columns []Column
	Named   bool     // a header names the columns
	Images  *Images  // in place of Columns
	Files   []string // each image's path, if it has a file to itself

	// Labels is set if the format keeps them apart from the features, and LabelFile if it keeps them in another file.
	Labels    []Column
	LabelFile string
	// Classes is set if the labels are classes, unless the user asks for regression.
	Classes bool
	// Indexed is set if the labels are class indices: into ClassNames, if the data names its classes.
	Indexed    bool
	ClassNames []string

	// FirstIndex is the index of a sparse file's first feature. Indices has each column's, if some are left out.
	FirstIndex *int
	Indices    []int
}

// A Column has either Text or Numbers. Each call makes its result anew, so that a frame is little larger than its file.
type Column struct {
	Name    string
	Source  *Source
	Text    func() []string
	Numbers func() []float64 // NaN is a missing value

	Caption string // its cell in a row of units
	// IndexLevels is set on the first columns, to their number, if the header leaves them unnamed.
	// pandas and R write the row index there.
	IndexLevels int
	// Types has each row's, if the source declares them.
	Types []cell.Type
	// Untrimmed is Text with any padding that the source had.
	Untrimmed func() []string
	// Verbatim is set if no text, not even "NA", stands for a missing value.
	Verbatim bool
}

// A Source is the file that a column came from.
type Source struct {
	Path  string
	First int      // how many rows came before the frame's
	Lines []int    // each row's line, in a text file
	Files []string // each row's file, in a folder of pictures

	// GuessMark returns the decimal mark for a column whose own values leave it open. Nil means the point.
	GuessMark     func() literal.Mark
	ForcedMark    literal.Mark // the one that the user or the format prescribes, if any
	SeparatorMark literal.Mark // the one that usually goes with the separator, if any

	// Tick is the seconds in which the format counts a time or a duration that it holds as a number, if it does.
	// Such times count from Epoch, in seconds since 1970.
	Tick, Epoch float64
	// HasNumbers is set if some column is declared to hold numbers, so that digits declared as text were meant so.
	HasNumbers bool
	// Totals marks the rows that sum up others. Text among their numbers is a missing value.
	Totals map[int]bool
}

// Position returns where a row is, for a message.
func (s *Source) Position(row int) string {
	switch {
	case s.Files != nil:
		return s.Files[row]
	case s.Lines != nil:
		return fmt.Sprintf("%s:%d", s.Path, s.Lines[row])
	}
	return fmt.Sprintf("%s: row %d", s.Path, s.First+row+1)
}

// Images holds unscaled pixels in the order (rows, channels, height, width).
type Images struct {
	Shape    []int // of one image
	Pixels   []float32
	Bytes    []byte  // in place of Pixels, for images of 8 bits
	IntBytes int     // the size of a pixel that the file stores as an integer; 0 for floats
	Padding  Padding // of pictures
}

// Padding says what fills the rest of an image, beside a picture of other proportions. With none, that is stretched.
type Padding string

// The paddings.
const (
	GreyPadding Padding = "grey"
	EdgePadding Padding = "edge" // the median of the picture's outermost pixels
)

// White in images of 8 and 16 bits.
const (
	White8  = 255
	White16 = 65535
)

// PositionalName is the name of a column that has none.
func PositionalName(index int) string { return "column " + strconv.Itoa(index+1) }

// Names returns the columns' names.
func Names(columns []Column) []string {
	return lists.Map(columns, func(c Column) string { return c.Name })
}

// unnamed matches no name, and what pandas calls a column that it read with none.
var unnamed = regexp.MustCompile(`^(Unnamed: \d+(\.\d+)?)?$`)

// SettleNames gives each of a table's columns a name of its own, and marks the first ones as an index if they had none.
func SettleNames(columns []Column) {
	levels := slices.IndexFunc(columns, func(c Column) bool { return !unnamed.MatchString(c.Name) })
	for i := range columns {
		if columns[i].Name = cmp.Or(columns[i].Name, PositionalName(i)); i < levels {
			columns[i].IndexLevels = levels
		}
	}
	MakeNamesUnique(columns)
}

// MakeNamesUnique renames the second "x" to "x (2)".
func MakeNamesUnique(groups ...[]Column) {
	uses := map[string]int{}
	for _, columns := range groups {
		for i := range columns {
			base := columns[i].Name
			for uses[columns[i].Name] > 0 {
				uses[base]++
				columns[i].Name = fmt.Sprintf("%s (%d)", base, uses[base])
			}
			uses[columns[i].Name] = 1
		}
	}
}
