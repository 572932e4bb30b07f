package onnx

import (
	"cmp"
	"math"
	"slices"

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
	return g.rounded(g.concat(parts))
}

// rounded rounds x to float32, as a table is read, which puts a training row exactly where training saw it.
// It computes something in that precision, since some runtimes remove two casts in a row.
func (g *graph) rounded(x value) value {
	return g.op("Neg", g.cast(g.op("Neg", g.cast(x, typeFloat)), typeDouble))
}

// number codes a column of numbers or times. marks are the user's own for a missing value.
func (g *graph) number(column dataset.Column, marks []string) cell {
	x := g.input(column.Name, typeDouble, 1)
	missing := g.op("IsNaN", x)
	for _, number := range literal.NewMissing(marks).Numbers() {
		missing = g.op("Or", missing, g.op("Equal", x, g.scalar(number)))
	}
	if column.Fill != nil {
		x = g.op("Where", missing, g.scalar(*column.Fill), x)
	}
	x = g.op("Div", g.plus(x, -column.Offset), g.scalar(cmp.Or(column.Unit, 1)))
	if gap, reserved := column.GapCode(); reserved { // a real value moves aside
		taken := g.op("And", g.op("Not", missing), g.op("Equal", g.rounded(x), g.scalar(float64(gap))))
		x = g.op("Where", taken, g.scalar(float64(math.Nextafter32(gap, -math.MaxFloat32))), x)
	}
	return cell{x, missing, column.Estimates}
}

// category makes a feature of each category. All are 0 for one that training did not have.
func (g *graph) category(column dataset.Column, marks []string) cell {
	names, own := slices.Concat(column.Categories, column.Numbered), len(column.Categories)
	known, missing := g.list(dense.Indices(own)...), slices.Index(append(slices.Clone(names), ""), "")
	vocabulary, gaps := literal.NewVocabulary(names), literal.NewMissing(marks)
	var spellings []string
	var codes []int
	for _, spelling := range spellingsOf(names, slices.Concat([]string{""}, marks, literal.UsualMarks, literal.TruthSpellings())) {
		text := literal.Trim(spelling)
		if code := vocabulary.Find(text); gaps.AmongText(text) || gaps.SpellsNumber(text) {
			spellings, codes = append(spellings, spelling), append(codes, missing)
		} else if code >= 0 {
			spellings, codes = append(spellings, spelling), append(codes, code)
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
