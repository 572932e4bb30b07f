package dataset

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// An Encoder encodes rows of named fields, by the same rules and with the same messages as [Schema.Read].
// It is safe for concurrent use.
//
// Row is a map with string keys, a struct or a pointer to one. A struct's field is named by its tag "mercer",
// or else its tag "json", or else as in Go; the name "-" leaves it out.
// A value is a string, which is read like a cell, a number, a bool, a [time.Time], a [time.Duration],
// a slice of tags, or a pointer to one of those.
// Nil and NaN are missing values. A field that the model needs may be missing, but not absent.
type Encoder[Row any] struct {
	reader reader  // each call works on a copy
	fields []field // of a struct
}

// encoderInput stands for a file's name in messages.
const encoderInput = "input"

// NewEncoder returns an encoder for the schema, which must come from a table and not change afterwards.
func NewEncoder[Row any](sc *Schema) (*Encoder[Row], error) {
	if err := sc.Validate(); err != nil {
		return nil, err
	}
	if len(sc.Columns) == 0 {
		return nil, errors.New("dataset: the model was not trained from a table, " +
			"so has no columns to match names with")
	}
	fields, err := fieldsOf(reflect.TypeFor[Row]())
	if err != nil {
		return nil, setting.InCall(err, "dataset")
	}
	r := sc.newReader(encoderInput, Options{})
	r.index()
	for i, f := range fields {
		if index := r.Trained.ByName.Find(f.name); index >= 0 {
			fields[i].name = sc.Columns[index].Name // the exact spelling is found fastest
		}
	}
	return &Encoder[Row]{reader: *r, fields: fields}, nil
}

// Encode returns a set with one row for each given. It has labels if every row does.
func (e *Encoder[Row]) Encode(rows ...Row) (*Set, Summary, error) {
	if len(rows) == 0 {
		return nil, Summary{}, errors.Errorf("%s: there are no rows of data", encoderInput)
	}
	columns := len(e.reader.schema.Columns)
	n := &namedRows{
		reader: e.reader, rows: len(rows), source: frame.Source{Path: encoderInput},
		text: make([]string, len(rows)*columns), types: make([]cell.Type, len(rows)*columns), filled: make([]int, columns),
	}
	n.source.GuessMark = n.decimalMark
	all := reflect.ValueOf(rows)
	for i := range rows {
		if err := n.add(i, valuesOf(all.Index(i), e.fields)); err != nil {
			return nil, Summary{}, errors.WithMessage(err, n.source.Position(i))
		}
	}
	set, err := n.encode()
	if err != nil {
		return nil, Summary{}, err
	}
	n.summary.Format, n.summary.Rows = "named fields", len(rows)
	return set, n.summarise(), nil
}

// namedRows sorts fields into the schema's columns.
type namedRows struct {
	reader
	rows   int
	source frame.Source
	text   []string    // column after column
	types  []cell.Type // likewise
	filled []int       // for each column, how many rows it has reached
	extra  map[string]bool
}

// decimalMark is for an older model, which does not know its own.
func (n *namedRows) decimalMark() literal.Mark {
	return frame.MarkOfText([]frame.Column{{Text: func() []string { return n.text }}})
}

func (n *namedRows) add(row int, values iter.Seq2[string, reflect.Value]) error {
	for name, value := range values {
		index := n.Trained.ByName.Find(name)
		switch {
		case index < 0:
			if n.extra == nil {
				n.extra = map[string]bool{}
			}
			n.extra[name] = true
		case n.filled[index] > row:
			return errors.Errorf("two fields stand for %s", phrase.Column(n.schema.Columns[index].Name))
		case n.schema.Columns[index].Kind != KindIgnored:
			n.filled[index] = row + 1
			v, err := cell.Of(value)
			if err != nil {
				return errors.WithMessage(err, phrase.Column(name))
			}
			n.text[index*n.rows+row], n.types[index*n.rows+row] = literal.Trim(v.Text), v.Type
		}
	}
	var absent []string
	for i, filled := range n.filled {
		if filled <= row && n.schema.Columns[i].isFeature() {
			absent = append(absent, n.schema.Columns[i].Name)
		}
	}
	if len(absent) > 0 {
		return errors.New("the row " + describeAbsent(absent))
	}
	return nil
}

func (n *namedRows) encode() (*Set, error) {
	n.warnOfExtra(slices.Sorted(maps.Keys(n.extra)))
	columns := make([]binding, 0, len(n.filled))
	for i, filled := range n.filled {
		if col, start := &n.schema.Columns[i], i*n.rows; filled > 0 {
			text := func() []string { return n.text[start:][:n.rows] }
			source := frame.Column{Name: col.Name, Source: &n.source, Text: text, Types: n.types[start:][:n.rows]}
			columns = append(columns, binding{col, &source})
		}
	}
	x, err := n.encodeFeatures(columns, n.rows, nil)
	if err != nil {
		return nil, err
	}
	t := &frame.Frame{Rows: n.rows, Labels: sourcesOf(ofKind(columns, KindLabel))}
	return n.withLabels(x, t, columns, ofKind(columns, KindWeight))
}
