package dataset

import (
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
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

// commonCategories is how many of a table's categories keep their features when memory is short.
const commonCategories = 1000

// fitLargestGroups reports whether a column of groups is too large for a feature each. It then keeps the largest,
// and the others count as new.
func fitLargestGroups(col *Column, c *infer.Cells) bool {
	const mostValues = 1 << 26
	n := len(c.Distinct())
	if n <= commonCategories || n < frame.MaxCategories && n*len(c.Values) <= mostValues {
		return false
	}
	sizes := map[string]int{}
	for i := range c.Values {
		sizes[c.Category(i)]++
	}
	names := slices.SortedStableFunc(slices.Values(c.Distinct()), func(a, b string) int { return sizes[b] - sizes[a] })
	col.Categories = c.Levels(names[:commonCategories])
	c.Warn("%s has %d groups, so only the largest %d have a feature", c.Subject(), n, commonCategories)
	return true
}

// dropRarest leaves out all but the commonest categories, if X fits the memory only so. It returns how many went.
func (r *reader) dropRarest(columns []binding, count int, rows []int, features int) int {
	if r.CheckBudget(count, features, frame.FloatBytes) == nil {
		return 0
	}
	type level struct {
		column *Column
		name   string
	}
	var levels []level
	uses := map[level]int{}
	for _, b := range ofKind(columns, KindCategory) {
		known, cells := literal.NewVocabulary(b.Categories), r.cells(b, rows)
		for i := range cells.Values {
			if index := known.Find(cells.Category(i)); index >= 0 {
				uses[level{b.Column, b.Categories[index]}]++
			}
		}
		own := lists.Map(b.Categories, func(name string) level { return level{b.Column, name} })
		uses[slices.MaxFunc(own, func(a, b level) int { return uses[a] - uses[b] })] += count // each column keeps one
		levels = append(levels, own...)
	}
	slices.SortStableFunc(levels, func(a, b level) int { return uses[b] - uses[a] })
	rarest := levels[min(commonCategories, len(levels)):]
	if r.CheckBudget(count, features-len(rarest), frame.FloatBytes) != nil {
		return 0
	}
	for _, l := range rarest {
		delete(uses, l)
	}
	for _, b := range ofKind(columns, KindCategory) {
		b.Categories = lists.Filter(b.Categories, func(name string) bool { return uses[level{b.Column, name}] > 0 })
	}
	r.Warn("%s: a feature for each of its %d categories needs more %s, so only the commonest %d have one",
		r.Path, len(levels), option.Memory, commonCategories)
	return len(rarest)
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
		} else if index < 0 && col.Name != r.schema.Group { // new groups are to be expected
			r.notesOn(c).addUnseen(name)
		}
	}
	return nil
}
