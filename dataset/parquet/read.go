// Package parquet lets package dataset read Parquet files, and writes them. To read, import it for its effect:
//
//	import _ "github.com/mercer/mercer/dataset/parquet"
package parquet

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
)

func init() { format.ReadParquet = read }

// A leaf is one of the file's columns. That of a struct's field is named outer.inner.
type leaf struct {
	name   string
	index  int             // in the file
	list   *parquet.Column // the one that repeats, if any does
	number bool
	cellOf func(parquet.Value) cell.Value
}

func read(in *format.Input) error {
	if err := in.Refuse("Parquet", option.ForLayout...); err != nil {
		return err
	}
	content, err := in.Section()
	if err != nil {
		return err
	}
	var file *parquet.File
	var leaves []leaf
	if err := guarded(in.Path, func() (err error) {
		if file, err = parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err == nil {
			leaves = leavesOf(file)
		}
		return err
	}); err != nil {
		return err
	}
	table := &frame.Table{Request: in.Request, Format: "Parquet"}
	declared := frame.Extent{Rows: int(max(1, file.NumRows())), Numbers: lists.Count(leaves, func(l leaf) bool { return l.number })}
	for _, group := range file.Metadata().RowGroups {
		declared.Bytes += int(group.TotalByteSize)
	}
	err = in.CheckExtent(declared)
	for i := 0; err == nil && i < len(leaves); i++ {
		err = table.Insert(i, leaves[i].name)
	}
	for i := 0; err == nil && i < len(file.RowGroups()); i++ {
		err = readGroup(table, file.RowGroups()[i], leaves)
	}
	if err != nil {
		return err
	}
	return table.Close()
}

// guarded names the file in an error, and makes one of the panic with which the library meets some damage.
func guarded(path string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Errorf("%v", cause)
		}
		err = errors.Wrapf(err, "%s: the Parquet file is damaged or cut short", path)
	}()
	return work()
}

func readGroup(table *frame.Table, group parquet.RowGroup, leaves []leaf) error {
	const batch = 64
	var rows parquet.Rows
	buffer := make([]parquet.Row, batch)
	for done := false; !done; {
		var cells [][]cell.Value
		err := guarded(table.Path, func() error {
			if rows == nil {
				rows = group.Rows()
			}
			n, err := rows.ReadRows(buffer)
			cells = lists.Map(buffer[:n], func(row parquet.Row) []cell.Value { return cellsOf(row, leaves) })
			if done = errors.Is(err, io.EOF); done {
				return rows.Close()
			}
			return err
		})
		for i := 0; err == nil && i < len(cells); i++ {
			err = table.Add(0, cells[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func cellsOf(row parquet.Row, leaves []leaf) []cell.Value {
	columns := make([][]parquet.Value, len(leaves))
	row.Range(func(index int, values []parquet.Value) bool {
		columns[index] = values
		return true
	})
	return lists.Map(leaves, func(l leaf) cell.Value {
		values := columns[l.index]
		switch {
		case l.list != nil && values[0].DefinitionLevel() >= l.list.MaxDefinitionLevel()-1:
			values = lists.Filter(values, func(v parquet.Value) bool { return !v.IsNull() })
			return cell.OfList(lists.Map(values, func(v parquet.Value) string { return l.cellOf(v).Text }))
		case values[0].IsNull():
			return cell.Value{}
		}
		return l.cellOf(values[0])
	})
}

// leavesOf puts pandas' index first, as it is in CSV. It would otherwise be taken for the label.
func leavesOf(file *parquet.File) (leaves []leaf) {
	var pandas struct {
		Index []json.RawMessage `json:"index_columns"`
	}
	text, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &pandas) // other writers leave none
	units, index := durationUnits(file), map[string]bool{}
	for _, raw := range pandas.Index {
		var name string
		if json.Unmarshal(raw, &name) == nil { // a range is an object, and has no column
			index[name] = true
		}
	}
	declared := lists.Filter(file.Metadata().Schema[1:], func(e element) bool { return e.NumChildren.V == 0 })
	var first []leaf
	var visit func(c *parquet.Column, l leaf)
	visit = func(c *parquet.Column, l leaf) {
		if l.list == nil && (!c.Repeated() || c.Leaf()) || c.Leaf() && c.Name() != "element" && c.Name() != "item" {
			l.name = strings.TrimPrefix(l.name+"."+c.Name(), ".")
		}
		if c.Repeated() && l.list == nil {
			l.list = c
		}
		for _, inner := range c.Columns() {
			visit(inner, l)
		}
		if !c.Leaf() {
			return
		}
		l.index, l.cellOf = c.Index(), converter(c.Type(), declared[c.Index()], units[l.name])
		l.number = l.list == nil && c.Type().Kind() != parquet.FixedLenByteArray && l.cellOf(parquet.ZeroValue(c.Type().Kind())).Type.IsNumber()
		if !index[l.name] {
			leaves = append(leaves, l)
			return
		}
		if strings.HasPrefix(l.name, "__index_level_") {
			l.name = ""
		}
		first = append(first, l)
	}
	for _, c := range file.Root().Columns() {
		visit(c, leaf{})
	}
	return append(first, leaves...)
}
