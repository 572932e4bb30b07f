package dataset

import (
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/setting"
)

func fitCategories(col *Column, c *infer.Cells) error {
	spellings := c.Distinct()
	if c.Present() < len(c.Values) {
		spellings = append(slices.Clip(spellings), "")
	}
	if n := len(spellings); n > frame.MaxCategories {
		return setting.Errorf("%s has %d categories, above the limit of %d, and would take %.3g GiB: leave it out with %s",
			c.Subject(), n, frame.MaxCategories, frame.GiB(len(c.Values), n, frame.FloatBytes), option.Ignore)
	}
	col.Categories = c.Levels(spellings)
	return nil
}

// encodeCategories sets one feature of each row, or none for a category that training did not have.
func (r *reader) encodeCategories(col *Column, c *infer.Cells, x []float32, stride int) error {
	known := r.categories[col.Name]
	respelt := map[string]int{} // matching another spelling is slow, so each is matched once
	for i := range c.Values {
		name := c.Category(i)
		index, ok := known.Exact(name)
		if !ok {
			if index, ok = respelt[name]; !ok {
				index = known.Find(name)
				respelt[name] = index
			}
		}
		if index >= 0 {
			x[i*stride+index] = 1
		}
		if name == "" {
			r.notesOn(c).missing++
		} else if index < 0 {
			r.notesOn(c).addUnseen(name)
		}
	}
	return nil
}
