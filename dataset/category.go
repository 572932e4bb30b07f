package dataset

import (
	"slices"
	"strings"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// categories is the coding of a column as one feature for each of its values.
type categories struct{}

func (categories) describe(col *Column, features []float64) string {
	if at := slices.Index(features[:len(col.Categories)], 1); at >= 0 {
		return col.Categories[at]
	}
	if number := int(features[len(features)-1]); number > 0 && number <= len(col.Numbered) {
		return col.Numbered[number-1]
	}
	return "(new or rare)"
}

// fit names the categories that a crowd of rows have. A rarer one could be a person's name.
func (categories) fit(r *reader, col *Column, c *infer.Cells) error {
	spellings := c.Distinct()
	if c.Present() < len(c.Values) {
		spellings = append(slices.Clip(spellings), "")
	}
	col.Categories = c.Levels(spellings)
	if !r.opts.KeepRare {
		uses := usesOf(col.Categories, c)
		col.Categories = lists.Filter(col.Categories, func(name string) bool { return uses[name] >= privacy.Crowd || name == "" })
		if len(c.Distinct()) > 0 && strings.Join(col.Categories, "") == "" {
			col.Kind, col.Categories = KindIgnored, nil
			c.Warn("%s is left out: none of its values is in %d rows, so a model would give rows away by naming them (see %s)",
				c.Subject(), privacy.Crowd, option.KeepRare)
		}
	}
	if n := len(col.Categories); n > frame.MaxCategories {
		return setting.Errorf("%s has %d categories, above the limit of %d: leave it out with %s", c.Subject(), n, frame.MaxCategories, option.Ignore)
	}
	return nil
}

// usesOf counts the cells of each category, however they spell it.
func usesOf(categories []string, c *infer.Cells) map[string]int {
	uses, known := map[string]int{}, literal.NewVocabulary(categories)
	for spelling, count := range c.Uses() {
		if index := known.Find(spelling); index >= 0 {
			uses[categories[index]] += count
		}
	}
	return uses
}

// numberRarest keeps the size of X in step with the rows. If it would be large, only the commonest categories keep a feature each.
func (r *reader) numberRarest(columns []binding, count int, rows []int) {
	const mostValues, common = 1 << 26, 256
	fits := func() bool { return r.CheckBudget(count, r.schema.columnFeatures(), frame.FloatBytes) == nil }
	words := 0
	for _, b := range columns {
		words += len(b.Hashes)
	}
	if count*(r.schema.columnFeatures()-words) <= mostValues && fits() {
		return
	}
	type level struct {
		column *Column
		name   string
		uses   int
	}
	var levels []level
	for _, b := range ofKind(columns, KindCategory) {
		if len(b.Categories) > infer.FewValues {
			uses := usesOf(b.Categories, r.cells(b, rows))
			levels = append(levels, lists.Map(b.Categories, func(name string) level { return level{b.Column, name, uses[name]} })...)
		}
	}
	slices.SortStableFunc(levels, func(a, b level) int { return b.uses - a.uses })
	for kept := common; kept == common || kept > 0 && !fits(); kept /= 2 {
		for _, l := range levels {
			l.column.Categories, l.column.Numbered = nil, nil
		}
		for rank, l := range levels {
			if rank < kept || l.column.Categories == nil {
				l.column.Categories = append(l.column.Categories, l.name)
			} else {
				l.column.Numbered = append(l.column.Numbered, l.name)
			}
		}
	}
}

// encode sets one feature of each row, or none for a category that the schema does not name.
func (categories) encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error {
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
		if own := len(col.Categories); index >= 0 {
			x[i*stride+min(index, own)] = float32(max(1, index-own+1))
		}
		if name == "" {
			r.notesOn(c).missing++
		} else if index < 0 && col.Name != r.schema.Group { // new groups are to be expected
			r.notesOn(c).addUnseen(name)
		}
	}
	return nil
}
