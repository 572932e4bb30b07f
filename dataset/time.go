package dataset

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
)

// times is the coding of a date, with any time of day, as seconds since 1970.
type times struct{}

func (times) fit(_ *reader, col *Column, c *infer.Cells) error {
	col.DateOrder, col.Range = DateOrder(c.Layout.Order), rangeOf(c.Values)
	middle := time.Unix(int64(col.Range.Low/2+col.Range.High/2), 0).UTC()
	col.FirstYear = cmp.Or(c.Layout.FirstYear, max(1, middle.Year()-49))
	col.fitScale(c.Values)
	return c.CheckNumbers("its other values are dates: correct it, or use %s, %s or %s", option.Missing, option.Categorical, option.Ignore)
}

func (times) encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error {
	r.parseTimes(col, c)
	if err := c.CheckNumbers("in training it held dates: write it as they were, or as 2024-01-31"); err != nil {
		return err
	}
	return r.encodeQuantities(col, c, x, stride)
}

func (times) describe(col *Column, features []float64) string {
	return time.Unix(int64(col.Value(features[0])), 0).UTC().Round(time.Hour).Format(time.DateOnly)
}

// parseTimes tries training's layout first. The first rows that need an order settle it for the whole file.
func (r *reader) parseTimes(col *Column, c *infer.Cells) {
	const firstYearOfOlderModels = 1969
	trained := literal.Layout{Order: literal.DateOrder(col.DateOrder), FirstYear: col.FirstYear}
	if r.Later {
		trained.FirstYear = cmp.Or(trained.FirstYear, firstYearOfOlderModels)
	}
	layout, notes := literal.LayoutOf(c.Raw, trained), r.notesOn(c)
	if notes.order = cmp.Or(notes.order, layout.Order); notes.order != "" && trained.Order != "" && notes.order != trained.Order {
		notes.reading = fmt.Sprintf("has its dates in the order %s, where training had %s", notes.order, trained.Order)
	}
	layout.Order = notes.order
	c.ParseTimes(layout)
}
