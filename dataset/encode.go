package dataset

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// encodeFeatures makes X from the given rows (nil for all) of the sources,
// each encoded as the column of the same index says.
func (r *reader) encodeFeatures(columns []Column, sources []column, total int, rows []int) ([]float32, error) {
	if rows != nil {
		total = len(rows)
	}
	width := 0
	for _, col := range columns {
		width += col.Features()
	}
	if err := r.checkMemory(total, width, columns); err != nil {
		return nil, err
	}
	x := make([]float32, total*width)
	start := 0
	r.summary.Columns = 0
	for i, col := range columns {
		if col.Features() == 0 {
			continue
		}
		if units := sources[i].caption; units != col.Caption && units != "" && col.Caption != "" {
			r.warn("%s: %s is in %s, but in training it was in %s",
				r.path, describeColumn(col.Name), phrase.Quote(units), phrase.Quote(col.Caption))
		}
		if c := r.unparsed(sources[i], rows); col.Kind == kindCategory {
			r.encodeCategories(col, c, x[start:], width)
		} else if err := r.encodeNumbers(col, c, x[start:], width); err != nil {
			return nil, err
		}
		start += col.Features()
		r.summary.Columns++
	}
	return x, nil
}

// encodeNumbers writes value i to x[i*stride].
func (r *reader) encodeNumbers(col Column, c *cells, x []float32, stride int) error {
	expected := "in training it held numbers: correct it, or use --missing"
	if col.Kind == kindTime {
		expected = "in training it held dates: write it as they were, or as 2024-01-31"
	}
	if err := cmp.Or(r.readAs(col, c), c.checkNumbers(expected)); err != nil {
		return err
	}
	unit := cmp.Or(col.Unit, 1)
	for i, value := range c.values {
		switch {
		case col.Range.IsFar(value):
			r.notesOn(c).addFar(col, c, i)
		case !math.IsNaN(value):
		case col.Fill == nil:
			return c.errorAt(i, "which is missing, and the model was not trained from a table, "+
				"so has no value to put there")
		default:
			value = *col.Fill
			r.notesOn(c).missing++
		}
		x[i*stride] = float32((value - col.Offset) / unit)
		if !isFinite(x[i*stride]) {
			return c.errorAt(i, "which is too large for float32")
		}
	}
	return nil
}

// encodeCategories sets one of the features from x[i*stride] on, or none for a category that training did not have.
func (r *reader) encodeCategories(col Column, c *cells, x []float32, stride int) {
	known := r.fitted.categories[col.Name]
	respelt := map[string]int{} // matching another spelling is slow, so each is matched once
	for i := range c.values {
		name := c.category(i)
		index, ok := known.exact[name]
		if !ok {
			if index, ok = respelt[name]; !ok {
				index = known.find(name)
				respelt[name] = index
			}
		}
		if index != notFound {
			x[i*stride+index] = 1
		}
		if name == "" {
			r.notesOn(c).missing++
		} else if index == notFound {
			r.notesOn(c).addUnseen(name)
		}
	}
}
