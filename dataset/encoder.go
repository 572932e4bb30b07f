package dataset

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/internal/literal"
)

// An Encoder encodes rows of named fields, by the same rules and with the same messages as [Schema.Read].
// It is safe for concurrent use.
//
// Row is a map with string keys, a struct or a pointer to one. A struct's field is named by its tag "mercer",
// or else its tag "json", or else as in Go; the name "-" leaves it out.
// A value is a string, which is read like a cell, a number, a bool, a [time.Time], or a pointer to one of those.
// Nil and NaN are missing values. A field that the model needs may be missing, but not absent.
type Encoder[Row any] struct {
	fitted *training
	marks  literal.Missing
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
		return nil, errors.WithMessage(err, "dataset")
	}
	fitted := newTraining(sc)
	for i, f := range fields {
		if index := fitted.names.find(f.name); index != notFound {
			fields[i].name = sc.Columns[index].Name // the exact spelling is found fastest
		}
	}
	return &Encoder[Row]{fitted: fitted, marks: literal.NewMissing(sc.Missing), fields: fields}, nil
}

// Encode returns a set with one row for each given. It has labels if every row does.
func (e *Encoder[Row]) Encode(rows ...Row) (*Set, Summary, error) {
	if len(rows) == 0 {
		return nil, Summary{}, errors.Errorf("%s: there are no rows of data", encoderInput)
	}
	r := &reader{path: encoderInput, fitted: e.fitted, marks: e.marks}
	named := newNamedRows(r, len(rows))
	all := reflect.ValueOf(rows)
	for i := range rows {
		if err := named.add(i, valuesOf(all.Index(i), e.fields)); err != nil {
			return nil, Summary{}, errors.WithMessage(err, named.source.position(i))
		}
	}
	set, err := named.encode()
	if err != nil {
		return nil, Summary{}, err
	}
	r.summary.Format, r.summary.Rows = "named fields", len(rows)
	return set, r.summarise(), nil
}

// namedRows sorts fields into the schema's columns.
type namedRows struct {
	*reader
	rows   int
	source *source
	text   []string // column after column
	typed  []bool   // likewise
	filled []int    // for each column, how many rows it has reached
	extra  map[string]bool
}

func newNamedRows(r *reader, rows int) *namedRows {
	columns := len(r.fitted.Columns)
	n := &namedRows{
		reader: r, rows: rows,
		text: make([]string, rows*columns), typed: make([]bool, rows*columns), filled: make([]int, columns),
	}
	n.source = &source{path: r.path, decimal: n.decimalMark}
	return n
}

// decimalMark is for an older model, which does not know its own.
func (n *namedRows) decimalMark() literal.Mark {
	hasComma := func(cell string) bool { return strings.Contains(cell, ",") && literal.IsNumber(cell) }
	if slices.ContainsFunc(n.text, hasComma) {
		return literal.UnknownMark
	}
	return literal.Point
}

func (n *namedRows) add(row int, values iter.Seq2[string, reflect.Value]) (err error) {
	for name, value := range values {
		index := n.fitted.names.find(name)
		switch {
		case index == notFound:
			if n.extra == nil {
				n.extra = map[string]bool{}
			}
			n.extra[name] = true
		case n.filled[index] > row:
			return errors.Errorf("two fields stand for %s", describeColumn(n.fitted.Columns[index].Name))
		case n.fitted.Columns[index].Kind != kindIgnored:
			n.filled[index] = row + 1
			at := index*n.rows + row
			if n.text[at], n.typed[at], err = spell(value); err != nil {
				return errors.WithMessage(err, describeColumn(name))
			}
		}
	}
	var absent []string
	for i, filled := range n.filled {
		if filled <= row && n.fitted.Columns[i].Features() > 0 {
			absent = append(absent, n.fitted.Columns[i].Name)
		}
	}
	if len(absent) > 0 {
		return errors.New("the row " + describeAbsent(absent))
	}
	return nil
}

func (n *namedRows) encode() (*Set, error) {
	n.warnOfExtra(slices.Sorted(maps.Keys(n.extra)))
	sources := make([]column, len(n.filled))
	var labels []column
	t := &frame{rows: n.rows}
	for i := range sources {
		start, end := i*n.rows, (i+1)*n.rows
		sources[i] = column{
			name: n.fitted.Columns[i].Name, source: n.source,
			readText: func() []string { return n.text[start:end] }, typed: n.typed[start:end],
		}
		if n.fitted.Columns[i].Kind == kindLabel && n.filled[i] > 0 {
			labels = append(labels, sources[i])
		}
		if n.fitted.Columns[i].Kind == kindWeight && n.filled[i] > 0 {
			t.weights = &weightColumn{source: sources[i], trained: n.fitted.Columns[i]}
		}
	}
	x, err := n.encodeFeatures(n.fitted.Columns, sources, n.rows, nil)
	if err != nil {
		return nil, err
	}
	return n.withLabels(n.fitted.tensor(x), t, labels)
}
