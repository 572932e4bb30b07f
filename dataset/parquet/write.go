package parquet

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
)

// NewWriter returns a writer of a Parquet file. The first rows that it is given settle each column's type:
// that of their cells, or else text, if they are mixed or it would change one of them.
func NewWriter(w io.Writer, header []string) cell.Writer { return &writer{out: w, header: header} }

type writer struct {
	out    io.Writer
	header []string
	types  []cell.Type
	file   *parquet.GenericWriter[any]
}

// nodes has the types that a column is written in, in the order in which they are tried.
var nodes = []struct {
	cell.Type
	parquet.Node
}{
	{cell.Integer, parquet.Int(64)}, {cell.Float, parquet.Leaf(parquet.DoubleType)}, {cell.Boolean, parquet.Leaf(parquet.BooleanType)},
	{cell.Date, parquet.Date()}, {cell.DateTime, parquet.TimestampAdjusted(parquet.Microsecond, false)},
	{cell.Instant, parquet.TimestampAdjusted(parquet.Microsecond, true)}, {cell.Text, parquet.String()},
}

var onlyDigits = strings.NewReplacer(".", "", "-", "")

// valueOf reports whether a column of some type holds a cell as it is.
func valueOf(v cell.Value, column cell.Type) (parquet.Value, bool) {
	switch {
	case v.Type == cell.Null:
		return parquet.NullValue(), true
	case column == cell.Text:
		return parquet.ByteArrayValue([]byte(v.Text)), true
	case column == cell.Float && v.Type.IsNumber():
		const digits = 17 // of a double
		number, err := strconv.ParseFloat(v.Text, 64)
		significant := strings.Trim(onlyDigits.Replace(v.Text), "0")
		exact := v.Type == cell.Float && (len(significant) <= digits || strings.ContainsAny(v.Text, "eE")) || cell.OfFloat(number, 64).Text == v.Text
		return parquet.DoubleValue(number), err == nil && exact
	case column != v.Type:
		return parquet.Value{}, false
	case column == cell.Integer:
		whole, err := strconv.ParseInt(v.Text, 10, 64)
		return parquet.Int64Value(whole), err == nil
	case column == cell.Boolean:
		return parquet.BooleanValue(v == cell.OfBool(true)), true
	}
	at, err := time.Parse(column.Layout(), v.Text)
	if column == cell.Date {
		return parquet.Int32Value(int32(at.Unix() / secondsOfDay)), err == nil
	}
	return parquet.Int64Value(at.UnixMicro()), err == nil && at.Nanosecond()%1000 == 0
}

// ordered keeps the columns in their order, which a group would sort.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return o.fields }

func (w *writer) start(rows [][]cell.Value) {
	const groupRows = 1 << 17
	root := ordered{Group: parquet.Group{}}
	for j, name := range w.header {
		filled := lists.Filter(rows, func(row []cell.Value) bool { return row[j].Type != cell.Null })
		for _, node := range nodes {
			fits := func(row []cell.Value) bool { _, ok := valueOf(row[j], node.Type); return ok }
			if node.Type == cell.Text || filled != nil && lists.Count(filled, fits) == len(filled) {
				root.Group[name], w.types = parquet.Optional(node.Node), append(w.types, node.Type)
				root.fields = append(root.fields, parquet.Group{name: root.Group[name]}.Fields()...)
				break
			}
		}
	}
	w.file = parquet.NewGenericWriter[any](w.out, parquet.NewSchema("table", root), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows))
}

func (w *writer) Write(rows [][]cell.Value) error {
	if at := slices.IndexFunc(rows, func(row []cell.Value) bool { return len(row) != len(w.header) }); at >= 0 {
		return errors.Errorf("parquet: a row has %d cells, but the header has %d", len(rows[at]), len(w.header))
	}
	if w.file == nil {
		if err := frame.CheckNames("columns", w.header, frame.MaxColumns); err != nil {
			return errors.WithMessage(err, "parquet")
		}
		w.start(rows)
	}
	out := make([]parquet.Row, len(rows))
	for i, row := range rows {
		for j, v := range row {
			value, ok := valueOf(v, w.types[j])
			if !ok {
				return errors.Errorf("parquet: %s holds %s, which is not of its earlier values' type: write JSON Lines or CSV",
					phrase.Column(w.header[j]), phrase.Quote(v.Text))
			}
			defined := 1
			if value.IsNull() {
				defined = 0
			}
			out[i] = append(out[i], value.Level(0, defined, j))
		}
	}
	_, err := w.file.WriteRows(out)
	return errors.Wrap(err, "parquet")
}

func (w *writer) Close() error {
	if err := w.Write(nil); err != nil {
		return err
	}
	return errors.Wrap(w.file.Close(), "parquet")
}
