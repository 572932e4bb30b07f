package delimited

import (
	"io"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// gridSeparator stands in for the separator of a sheet.
const gridSeparator = '\x1e'

// A Grid is a sheet whose table is yet to be found.
type Grid struct {
	Format      string
	Source      frame.Source
	Rows, Width int
	Row         func(index int) ([]cell.Value, error)
}

// ReadGrid is [Read] for cells that are already apart.
func ReadGrid(req *frame.Request, g Grid) error {
	r := &reader{Request: req, format: g.Format, source: g.Source}
	r.separator = gridSeparator
	if err := r.findLayout(g.records(req.Skip)); err != nil {
		return err
	}
	return r.read(g.records(req.Skip))
}

func (g Grid) records(index int) source {
	return func() (record, error) {
		if index >= g.Rows {
			return record{}, io.EOF
		}
		values, err := g.Row(index)
		values = append(values, make([]cell.Value, g.Width-len(values))...)
		index++
		return record{line: index, cells: lists.Map(values, func(v cell.Value) string { return literal.Trim(v.Text) }), typed: values}, err
	}
}
