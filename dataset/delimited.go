package dataset

import (
	"cmp"
	"io"
	"regexp"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/table"
	"github.com/mercer/mercer/internal/literal"
)

// unnamed matches no name, and what pandas calls a column that it read with none.
var unnamed = regexp.MustCompile(`^(Unnamed: \d+(\.\d+)?)?$`)

// parseDelimited reads CSV and its kin.
func (r *reader) parseDelimited(lines *table.Lines, use func(*frame) error) error {
	config := table.Config{
		Path: r.path, Separator: r.opts.separator(), Header: r.opts.Header, Missing: r.marks, Warn: r.warn,
		KeepBlank: len(r.opts.Keep) > 0,
		CheckSize: func(rows, columns int) error { return checkSize(r.path, rows, columns) },
	}
	if r.opts.Decimal != "" {
		config.Decimal = literal.Mark(r.opts.Decimal[0])
	}
	if r.fitted != nil {
		config.Training = r.fitted
	}
	rows, err := table.NewReader(lines, config)
	if err != nil {
		return err
	}
	for {
		parsed, err := rows.Read(r.limit)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := use(r.delimitedFrame(parsed)); err != nil {
			return err
		}
	}
}

func (r *reader) delimitedFrame(parsed *table.Table) *frame {
	t := &frame{format: parsed.Format, rows: len(parsed.Lines), named: parsed.Named}
	from := &source{
		path: r.path, lines: parsed.Lines,
		forced: r.opts.Decimal != "", decimal: parsed.Decimal, custom: parsed.Custom,
	}
	for i, col := range parsed.Columns {
		name := cmp.Or(col.Name, positionalName(i))
		t.columns = append(t.columns, column{name: name, caption: col.Units, source: from, readText: col.Cells.Unpack})
	}
	levels := slices.IndexFunc(parsed.Columns, func(col table.Column) bool { return !unnamed.MatchString(col.Name) })
	for i := range levels {
		t.columns[i].indexLevels = levels
	}
	makeNamesUnique(t.columns)
	return t
}
