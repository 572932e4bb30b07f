package dataset

import (
	"slices"

	"github.com/mercer/mercer/internal/literal"
)

// training is a schema made ready for looking things up. It tells package table what the training file had.
type training struct {
	*Schema
	names      *vocabulary            // of its columns
	categories map[string]*vocabulary // by the column's name
	classes    *vocabulary
}

func newTraining(sc *Schema) *training {
	t := &training{
		Schema:     sc,
		names:      newVocabulary(sc.columnNames()),
		categories: map[string]*vocabulary{},
		classes:    newVocabulary(sc.Classes),
	}
	for _, col := range pick(sc.Columns, columnsOfKind(sc.Columns, kindCategory)) {
		t.categories[col.Name] = newVocabulary(col.Categories)
	}
	return t
}

func (t *training) IsOnlyFeature(name string) bool {
	features := t.featureColumns()
	return t.Named && len(features) == 1 && folded(name) == folded(t.Columns[features[0]].Name)
}

func (t *training) NamesFeatures(cells []string) bool {
	if !t.Named {
		return false
	}
	matched := map[int]bool{}
	for _, cell := range cells {
		// Data can equal a name such as 2019, so a number must be spelled alike.
		index := t.names.find(cell)
		if index != notFound && (!literal.IsNumber(cell) || cell == t.Columns[index].Name) {
			matched[index] = true
		}
	}
	filled := countFunc(cells, func(cell string) bool { return cell != "" })
	if slices.ContainsFunc(cells, literal.IsNumber) {
		return len(matched) == filled && len(matched) >= len(t.featureColumns())
	}
	return 2*len(matched) > filled
}

func (t *training) CountCategories(cells []string) int {
	cells = append(slices.Clone(cells), make([]string, len(t.Columns))...) // a short row ends in blanks
	known := 0
	for i, index := range columnsOfKind(t.Columns, kindCategory) {
		categories := t.Columns[index].Categories
		if slices.Contains(categories, cells[index]) || slices.Contains(categories, cells[i]) {
			known++
		}
	}
	return known
}

func (t *training) IsCategory(word string) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return slices.Contains(c.Categories, word) })
}

func (t *training) ExplainsWidth(width int) bool {
	return width == t.inputColumns() || width == t.inputColumns()+t.labelCount() ||
		slices.ContainsFunc(t.forms(), func(form []Column) bool { return len(form) == width })
}

func (t *training) AreUnits(names, cells []string) bool {
	agreed := false
	for i, cell := range cells[:min(len(cells), len(names))] {
		if index := t.names.find(names[i]); index != notFound && cell != "" {
			if folded(cell) != folded(t.Columns[index].Caption) {
				return false
			}
			agreed = true
		}
	}
	return agreed
}
