package frame

import (
	"image"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// A Request is what a format knows of one read. The format yields at least one row, or fails.
type Request struct {
	Path    string
	Limit   Limit
	Yield   func(*Frame) error // takes each frame; its error ends the read
	Later   bool               // the data is not the training data, which Trained then describes
	Trained Trained
	phrase.Warnings
	// Progress returns the share of the file that has been read. It is nil for a stream.
	Progress func() float64

	// These come from dataset.Options. Given says which of its fields the user set.
	Given     map[setting.Name]bool
	Missing   literal.Missing
	Separator rune
	Header    Header
	Decimal   literal.Mark
	Skip      int
	Encoding  string
	Sheet     string
	Size      image.Point
	Bytes     bool
	Labelled  bool
	EveryRow  bool
	Memory    int64
	Spare     int // how many columns are labels, weights or ignored
}

// Header says whether a table's first row names its columns. The zero value leaves that to be detected.
type Header string

// The answers.
const (
	HeaderYes Header = "yes"
	HeaderNo  Header = "no"
)

// Trained describes the training data. It settles what a later file, which may have a single row, leaves open.
type Trained struct {
	RowShape   []int
	Named      bool
	Encoding   string
	Padding    Padding
	Deep       bool // the images had 16 bits
	Columns    []TrainedColumn
	ByName     literal.Vocabulary // of Columns
	ByClass    literal.Vocabulary // empty for regression
	Regression bool
	Inputs     int   // the number of columns, without the labels
	Widths     []int // the numbers of columns that can be matched by position
	FirstIndex *int
	Indices    []int
}

// A TrainedColumn is a column of the training file.
type TrainedColumn struct {
	Name, Caption string
	Feature       bool
	Categories    []string
}

// A Limit ends a frame when either figure is reached. The zero value asks for the whole file in one frame.
// A format that cannot be read in parts ignores it.
type Limit struct{ Rows, Bytes int }

// Reached reports whether a frame is full.
func (l Limit) Reached(rows, bytes int) bool {
	return l != Limit{} && (rows >= l.Rows || bytes >= l.Bytes)
}

// ErrNoRows is the error of a table that has none.
func (r *Request) ErrNoRows() error { return errors.Errorf("%s: there are no rows of data", r.Path) }

// Refuse fails if the user set any of the options, since none applies to this kind of data.
func (r *Request) Refuse(kind string, options ...setting.Name) error {
	for _, name := range options {
		if r.Given[name] {
			return setting.Errorf("%s: %s does not apply to %s", r.Path, name, kind)
		}
	}
	return nil
}
