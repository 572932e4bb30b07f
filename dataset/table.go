package dataset

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// table is what every format is parsed into, before any column has a role.
type table struct {
	format  string // for the summary
	rows    int
	columns []column
	named   bool     // a header names the columns
	images  *images  // in place of columns
	labels  []column // where the format, or a second file, keeps them apart

	// The labels are indices, as in an image folder, into codeNames if the folder has them.
	coded     bool
	codeNames []string

	firstIndex *int // of LIBSVM
}

// column has either text or numbers. Both are made on demand, so that a parsed table is little larger than its file.
type column struct {
	name        string
	source      *source
	readText    func() []string
	readNumbers func() []float64
	// rowIndex marks a first column that its header leaves unnamed, where pandas and R write the row's number.
	rowIndex bool
}

// source is the file that a column came from.
type source struct {
	path  string
	lines []int // each row's line, in a text file
	// decimal returns the mark for a column whose own values leave it open.
	decimal func() decimalMark
	forced  bool // the user chose the mark
}

func (s *source) position(row int) string {
	if s.lines == nil {
		return fmt.Sprintf("%s: row %d", s.path, row+1)
	}
	return fmt.Sprintf("%s:%d", s.path, s.lines[row])
}

func positionalName(index int) string { return "column " + strconv.Itoa(index+1) }

// describeColumn returns `column "price"`, or `column 3` for one with no name.
func describeColumn(name string) string {
	if number, ok := strings.CutPrefix(name, "column "); ok && leadingDigits(number) == len(number) {
		return name
	}
	return "column " + quote(name)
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

func checkColumns(path string, columns int) error {
	if columns > maxColumns {
		return errors.Errorf("%s: %d columns are above the limit of %d", path, columns, maxColumns)
	}
	return nil
}

func errNoRows(path string) error { return errors.Errorf("%s: there are no rows of data", path) }

// packedText stores a column's cells end to end, in four bytes each beyond their text.
type packedText struct {
	bytes []byte
	ends  []uint32
}

func (p *packedText) add(cell string) {
	p.bytes = append(p.bytes, cell...)
	p.ends = append(p.ends, uint32(len(p.bytes)))
}

func (p *packedText) unpack() []string {
	text, cells := string(p.bytes), make([]string, len(p.ends))
	start := uint32(0)
	for i, end := range p.ends {
		cells[i], start = text[start:end], end
	}
	return cells
}
