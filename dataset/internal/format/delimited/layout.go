package delimited

import (
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/text"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// layout is where a delimited file's table starts, and how wide it is.
type layout struct {
	separator    rune
	width        int
	least        int     // a row may stop here, as the columns past it are blank
	header       *record // nil if there is none
	firstLine    int     // of data
	numeric      bool    // the data has numbers
	numbers      []bool  // for each column, whether most of its values are
	numberCount  int
	doubleSpaced bool     // an empty line follows every line
	units        []string // the row below the header, if that is skipped
}

func (r *reader) fits(row record) bool { return len(row.cells) >= r.least && row.extent() <= r.width }

func (r *reader) errWidth(row record) error {
	return setting.Errorf("%s:%d: the line has %s, but the table (%s) has %s: correct the line, or use %s or %s",
		r.Path, row.line, phrase.Count(len(row.cells), "value"), r.format,
		phrase.Count(r.width, "column"), option.Separator, option.Skip)
}

func (r *reader) sample(next source) ([]record, error) {
	var sample []record
	for size := 0; !text.SampleIsFull(len(sample), size); {
		row, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if err := r.CheckColumns(row.extent()); err != nil {
			return nil, err
		}
		if row.filled() > 0 {
			sample, size = append(sample, row), size+8*len(row.cells)
		}
	}
	if len(sample) == 0 {
		return nil, r.ErrNoRows()
	}
	return sample, nil
}

// findLayout detects the layout from the first rows.
func (r *reader) findLayout(next source) error {
	sample, err := r.sample(next)
	if err != nil {
		return err
	}
	r.width, r.doubleSpaced = commonestWidth(sample), len(sample) > 2
	for i := 1; i < len(sample); i++ {
		r.doubleSpaced = r.doubleSpaced && sample[i].line > sample[i-1].line+1
	}
	if err := r.CheckColumns(r.width); err != nil {
		return err
	}
	fullest := 0
	for _, row := range sample {
		if len(row.cells) == r.width {
			r.least, fullest = max(r.least, row.extent()), max(fullest, row.filled())
			r.numeric = r.numeric || row.numbers() > 0
		}
	}
	// A spreadsheet pads a title to the table's width, so the table starts at the first row that is mostly filled.
	start := slices.IndexFunc(sample, func(row record) bool {
		return r.fits(row) && (2*row.filled() > fullest || r.namesFeatures(row))
	})
	if start < 0 {
		return r.errWidth(sample[0])
	}
	body := lists.Filter(sample[start:], r.fits)
	for i := range r.width {
		column := r.valuesAt(i, body[1:])
		r.numbers = append(r.numbers, 2*lists.Count(column, literal.IsNumber) >= max(1, len(column)))
	}
	r.numberCount = lists.Count(r.numbers, func(isNumbers bool) bool { return isNumbers })
	titles, err := r.findTop(sample[:start], body)
	if len(titles) > 0 {
		_, title := titles[0].lead()
		r.Warn("%s:%d: skipped %s above the table, starting with %s",
			r.Path, titles[0].line, phrase.Count(len(titles), "line"), phrase.Quote(title))
	}
	return err
}

// valuesAt returns a column's cells that are not missing.
func (r *reader) valuesAt(index int, rows []record) []string {
	var column []string
	for _, row := range rows {
		if !r.Missing.AmongNumbers(row.cell(index)) {
			column = append(column, row.cell(index))
		}
	}
	return column
}

// wordsForNumbers counts the cells of a row that are text in a column of numbers.
func (r *reader) wordsForNumbers(row record) int {
	words := 0
	for i, isNumbers := range r.numbers {
		if cell := row.cell(i); isNumbers && !literal.IsNumber(cell) && !r.Missing.AmongNumbers(cell) {
			words++
		}
	}
	return words
}

// names returns the header's names, blank where it has none.
func (r *reader) names() []string {
	names := make([]string, r.width)
	if r.header != nil {
		copy(names, r.header.cells)
		names[0] = strings.TrimPrefix(names[0], "# ")
	}
	return names
}
