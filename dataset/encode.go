package dataset

import (
	"cmp"
	"fmt"
	"math"

	"gorgonia.org/tensor"
)

// encodeFeatures makes X from the given rows (nil for all) of the sources, each encoded as the column of the same index says.
func (r *reader) encodeFeatures(sc *Schema, columns []Column, sources []column, total int, rows []int) (*tensor.Dense, error) {
	if rows != nil {
		total = len(rows)
	}
	width := 0
	for _, col := range columns {
		width += col.features()
	}
	if err := checkSize(r.path, total, width); err != nil {
		return nil, err
	}
	x := make([]float32, total*width)
	var incomplete []string
	start, filled := 0, 0
	for i, col := range columns {
		if col.features() == 0 {
			continue
		}
		encode := encodeNumbers
		if col.Kind == kindCategory {
			encode = r.encodeCategories
		}
		missing, err := encode(col, r.cellsOf(sources[i], rows), x[start:], width)
		if err != nil {
			return nil, err
		}
		if missing > 0 {
			incomplete, filled = append(incomplete, fmt.Sprintf("%d in %s", missing, describeColumn(sources[i].name))), filled+missing
		}
		start += col.features()
		r.summary.Columns++
	}
	if filled > 0 {
		r.warn("%s: filled in %s: %s", r.path, count(filled, "missing value"), list(incomplete))
	}
	return newTensor(x, total, sc.RowShape...), nil
}

// encodeNumbers writes value i to x[i*stride], and counts the missing ones.
func encodeNumbers(col Column, c *cells, x []float32, stride int) (missing int, err error) {
	expected := "in training it held numbers: correct it, or use --missing"
	if col.Kind == kindTime {
		c.parseTimes()
		expected = "in training it held dates such as 2024-01-31"
	}
	if err := c.checkNumbers(expected); err != nil {
		return 0, err
	}
	unit := cmp.Or(col.Unit, 1)
	for i, value := range c.values {
		if math.IsNaN(value) {
			if col.Fill == nil {
				return 0, c.errorAt(i, "which is missing, and the model was not trained from a table, so has no value to put there")
			}
			value = *col.Fill
			missing++
		}
		x[i*stride] = float32((value - col.Offset) / unit)
		if !isFinite(x[i*stride]) {
			return 0, c.errorAt(i, "which is too large for float32")
		}
	}
	return missing, nil
}

// encodeCategories sets one of the features from x[i*stride] on, or none for a category that training did not have.
func (r *reader) encodeCategories(col Column, c *cells, x []float32, stride int) (missing int, err error) {
	known := newVocabulary(col.Categories)
	found := map[string]int{}
	var unseen []string
	for i := range c.values {
		name := c.category(i)
		index, ok := found[name]
		if !ok {
			index = known.find(name)
			found[name] = index
			if index == notFound && name != "" {
				unseen = append(unseen, name)
			}
		}
		if name == "" {
			missing++
		}
		if index != notFound {
			x[i*stride+index] = 1
		}
	}
	if len(unseen) > 0 {
		r.warn("%s has values that training did not have, which count as none of its categories: %s", c.subject(), quoteList(unseen))
	}
	return missing, nil
}
