package onnx

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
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
	var cells []cell
	for _, column := range schema.Features() {
		switch {
		case column.Hashes != nil:
			return "", setting.Errorf("column %q holds %s, which the model knows only by hashes, and ONNX has no operator that hashes a string: "+
				"to export it, train with that column given to {Ignore} or {Categorical}", column.Name, column.Kind)
		case column.Name == "" || slices.Contains(g.outputs, column.Name):
			return "", errors.Errorf("an input needs a name, and not that of the output: "+
				"rename the column %q, and train again", column.Name)
		case column.Kind == dataset.KindCategory:
			cells = append(cells, g.category(column, schema.Missing))
		default:
			cells = append(cells, g.number(column, schema.Missing))
		}
	}
	means := g.filled(cells, func(e dataset.Estimate) value { return g.scalar(e.Mean) })
	estimated := g.filled(cells, func(e dataset.Estimate) value {
		if len(e.From) == 0 {
			return g.scalar(e.Bias)
		}
		return g.plus(g.op("MatMul", g.gather(means, e.From...), g.reshape(g.doubles(e.Slopes), 1)), e.Bias)
	})
	return g.reshape(estimated, rowShape...), nil
}

// A cell is one column's features, and whether it is missing.
type cell struct {
	features, missing value
	estimates         []dataset.Estimate
}

// filled joins the cells' features, with what fill makes of its estimate in the place of each that is missing.
func (g *graph) filled(cells []cell, fill func(dataset.Estimate) value) value {
	var parts []value
	for _, c := range cells {
		if c.estimates == nil {
			parts = append(parts, c.features)
		}
		for j, e := range c.estimates {
			parts = append(parts, g.op("Where", c.missing, fill(e), g.gather(c.features, j)))
		}
	}
	// A table is read as float32. Rounding likewise puts a training row exactly where training saw it.
	return g.cast(g.cast(g.concat(parts), typeFloat), typeDouble)
}

// number codes a column of numbers or times. marks are the user's own for a missing value.
func (g *graph) number(column dataset.Column, marks []string) cell {
	x := g.input(column.Name, typeDouble, 1)
	missing := g.op("IsNaN", x)
	for _, mark := range marks {
		if number, err := strconv.ParseFloat(mark, 64); err == nil {
			missing = g.op("Or", missing, g.op("Equal", x, g.scalar(number)))
		}
	}
	if column.Fill != nil {
		x = g.op("Where", missing, g.scalar(*column.Fill), x)
	}
	return cell{g.op("Div", g.plus(x, -column.Offset), g.scalar(cmp.Or(column.Unit, 1))), missing, column.Estimates}
}

// category makes a feature of each category. All are 0 for one that training did not have.
func (g *graph) category(column dataset.Column, marks []string) cell {
	spellings, own := slices.Concat(column.Categories, column.Numbered), len(column.Categories)
	codes := dense.Indices(len(spellings))
	known := g.list(codes[:own]...)
	if len(marks) == 0 {
		marks = literal.UsualMarks
	}
	missing := slices.Index(append(slices.Clone(spellings), ""), "")
	for _, mark := range append([]string{""}, marks...) {
		if !slices.Contains(spellings, mark) {
			spellings, codes = append(spellings, mark), append(codes, missing)
		}
	}
	code := g.node(mlDomain, "LabelEncoder", []value{g.input(column.Name, typeString, 1)},
		stringsAttribute("keys_strings", spellings), intsAttribute("values_int64s", codes...),
		intAttribute("default_int64", -1))
	features := g.cast(g.op("Equal", code, known), typeDouble)
	if column.Numbered != nil {
		code := g.cast(code, typeDouble)
		number := g.op("Where", g.op("Less", code, g.scalar(float64(own+len(column.Numbered)))), g.plus(code, float64(1-own)), g.scalar(0))
		features = g.concat([]value{features, g.op("Max", number, g.scalar(0))})
	}
	return cell{features, g.op("Equal", code, g.list(missing)), column.Estimates}
}
