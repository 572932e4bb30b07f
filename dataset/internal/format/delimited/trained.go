package delimited

import (
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/literal"
)

// This file compares a row with the training file. While that file itself is read, every answer is no.

func isFeature(c frame.TrainedColumn) bool { return c.Feature }

// isOnlyFeature reports whether the training file had one feature column, of this name.
func (r *reader) isOnlyFeature(name string) bool {
	features := lists.Filter(r.Trained.Columns, isFeature)
	return r.Trained.Named && len(features) == 1 && literal.Folded(name) == literal.Folded(features[0].Name)
}

// namesFeatures reports whether a row is mostly the training file's column names.
func (r *reader) namesFeatures(row record) bool {
	if !r.Trained.Named {
		return false
	}
	matched := map[int]bool{}
	for _, cell := range row.cells {
		// Data can equal a name such as 2019, so a number must be spelled alike.
		if i := r.Trained.ByName.Find(cell); i >= 0 && (!literal.IsNumber(cell) || cell == r.Trained.Columns[i].Name) {
			matched[i] = true
		}
	}
	if row.numbers() > 0 {
		return len(matched) == row.filled() && len(matched) >= lists.Count(r.Trained.Columns, isFeature)
	}
	return 2*len(matched) > row.filled()
}

// countCategories counts the cells that are categories that the training file had in their place,
// whether the row has all its columns or only those of categories.
func (r *reader) countCategories(row record) (known int) {
	nth := 0
	for i, c := range r.Trained.Columns {
		if slices.Contains(c.Categories, row.cell(i)) || slices.Contains(c.Categories, row.cell(nth)) {
			known++
		}
		nth += min(1, len(c.Categories))
	}
	return known
}

func (r *reader) isCategory(word string) bool {
	hasIt := func(c frame.TrainedColumn) bool { return slices.Contains(c.Categories, word) }
	return slices.ContainsFunc(r.Trained.Columns, hasIt)
}

// areTrainedUnits reports whether a row is the row of units that the training file had below the same names.
func (r *reader) areTrainedUnits(row record) (agreed bool) {
	for i, name := range r.names() {
		if index := r.Trained.ByName.Find(name); index >= 0 && row.cell(i) != "" {
			if agreed = literal.Folded(row.cell(i)) == literal.Folded(r.Trained.Columns[index].Caption); !agreed {
				break
			}
		}
	}
	return agreed
}
