package onnx

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
)

// rows declares the graph's inputs, and returns the rows that the network takes.
func (g *graph) rows(schema *dataset.Schema, rowShape []int) (value, error) {
	if len(schema.Columns) == 0 {
		name := "features"
		if len(rowShape) == 3 {
			name = "images"
		}
		return g.cast(g.input(name, g.element(), rowShape...), typeDouble), nil
	}
	var features []value
	for _, column := range schema.Columns {
		switch {
		case column.Features() == 0:
		case column.Name == "" || value(column.Name) == g.output:
			return "", errors.Errorf("an input needs a name, and not that of the output: "+
				"rename the column %q, and train again", column.Name)
		case column.Kind == dataset.KindCategory:
			features = append(features, g.category(column, schema.Missing))
		case column.Kind == dataset.KindNumber || column.Kind == dataset.KindTime:
			features = append(features, g.number(column, schema.Missing))
		default:
			return "", errors.Errorf("column %q is of kind %q, which cannot be exported", column.Name, column.Kind)
		}
	}
	// A table is read as float32. Rounding likewise puts a training row exactly where training saw it.
	rounded := g.cast(g.cast(g.concat(features), typeFloat), typeDouble)
	return g.reshape(rounded, rowShape...), nil
}

// number codes a column of numbers or times. marks are the user's own for a missing value.
func (g *graph) number(column dataset.Column, marks []string) value {
	x := g.input(column.Name, typeDouble, 1)
	if column.Fill != nil {
		missing := g.op("IsNaN", x)
		for _, mark := range marks {
			if number, err := strconv.ParseFloat(mark, 64); err == nil {
				missing = g.op("Or", missing, g.op("Equal", x, g.scalar(number)))
			}
		}
		x = g.op("Where", missing, g.scalar(*column.Fill), x)
	}
	return g.op("Div", g.plus(x, -column.Offset), g.scalar(cmp.Or(column.Unit, 1)))
}

// category makes a feature of each category. All are 0 for one that training did not have.
func (g *graph) category(column dataset.Column, marks []string) value {
	spellings, codes := slices.Clone(column.Categories), dense.Indices(len(column.Categories))
	known := g.list(codes...)
	missing := slices.Index(spellings, "")
	if len(marks) == 0 {
		marks = literal.UsualMarks
	}
	for _, mark := range marks {
		if !slices.Contains(spellings, mark) {
			spellings, codes = append(spellings, mark), append(codes, missing)
		}
	}
	code := g.node(mlDomain, "LabelEncoder", []value{g.input(column.Name, typeString, 1)},
		stringsAttribute("keys_strings", spellings), intsAttribute("values_int64s", codes...),
		intAttribute("default_int64", -1))
	return g.cast(g.op("Equal", code, known), typeDouble)
}
