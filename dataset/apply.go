package dataset

import (
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"
)

// apply encodes a table as the fitted schema says.
func (r *reader) apply(t *table) (*Set, error) {
	if err := r.checkAgreement(); err != nil {
		return nil, err
	}
	sc := r.fitted
	set := &Set{Schema: sc, Classes: slices.Clone(sc.Classes)}
	labels := t.labels
	var err error
	if t.images != nil {
		set.X, err = r.applyToImages(t)
	} else {
		set.X, labels, err = r.applyToColumns(t)
	}
	switch {
	case err != nil:
		return nil, err
	case sc.Pixels && !inUnitRange(set.X.Float32s()):
		return nil, errors.Errorf("%s: the values run from %v to %v, but the model was trained on pixels from 0 to 1: scale them likewise",
			r.path, slices.Min(set.X.Float32s()), slices.Max(set.X.Float32s()))
	case len(labels) == 0:
		return set, nil
	case len(labels) != sc.labelCount():
		return nil, errors.Errorf("%s: the data has %s, but the model predicts %d", r.path, count(len(labels), "label column"), sc.labelCount())
	}
	switch rows, unlabelled := r.labelledRows(sc.task(), labels); len(rows) {
	case t.rows:
		return set, r.encodeLabels(set, t, labels, nil)
	case 0:
	default:
		r.warn("%s: the label is missing in %s, so the file's labels are not used", unlabelled, count(t.rows-len(rows), "row"))
	}
	return set, nil
}

func (r *reader) applyToImages(t *table) (*tensor.Dense, error) {
	sc := r.fitted
	if err := r.refuseColumnFlags(); err != nil {
		return nil, err
	}
	if len(sc.Columns) > 0 {
		return nil, errors.Errorf("%s: the data is images, but the model was trained on a table", r.path)
	}
	flattened := len(sc.RowShape) == 1 && len(t.images.pixels)/t.rows == sc.features()
	if !flattened && !slices.Equal(t.images.shape, sc.RowShape) {
		return nil, errors.Errorf("%s: the images are %s, but the model takes %s", r.path, describeShape(t.images.shape), describeShape(sc.RowShape))
	}
	return newTensor(t.images.pixels, t.rows, sc.RowShape...), nil
}

func (r *reader) applyToColumns(t *table) (x *tensor.Dense, labels []column, err error) {
	match := r.matchByPosition
	switch {
	case len(r.fitted.Columns) == 0:
		match = r.matchPlainNumbers
	case r.fitted.Named && t.named:
		match = r.matchByName
	}
	columns, sources, err := match(t)
	if err != nil {
		return nil, nil, err
	}
	if labels = t.labels; labels == nil {
		labels = pick(sources, columnsOfKind(columns, kindLabel))
	}
	x, err = r.encodeFeatures(r.fitted, columns, sources, t.rows, nil)
	return x, labels, err
}

// Each matcher returns the encodings of the columns that t has, with features in the order of X, and t's column for each.

func (r *reader) matchByName(t *table) (columns []Column, sources []column, err error) {
	inFile := newVocabulary(namesOf(t.columns))
	trained := newVocabulary(r.fitted.columnNames())
	used := make([]bool, len(t.columns))
	var absent, extra []string
	for i, col := range r.fitted.Columns {
		// The match must hold both ways, or one column could stand for both "x" and "X".
		if index := inFile.find(col.Name); index != notFound && trained.find(t.columns[index].name) == i {
			columns, sources, used[index] = append(columns, col), append(sources, t.columns[index]), true
		} else if col.features() > 0 {
			absent = append(absent, col.Name)
		}
	}
	for i, source := range t.columns {
		if !used[i] {
			extra = append(extra, source.name)
		}
	}
	if len(absent) > 0 {
		return nil, nil, errors.Errorf("%s: the header lacks %s that the model needs: %s; it has %s",
			r.path, count(len(absent), "column"), quoteList(absent), quoteList(namesOf(t.columns)))
	}
	if len(extra) > 0 {
		r.warn("%s: left out %s that the training file does not have: %s", r.path, count(len(extra), "column"), quoteList(extra))
	}
	return columns, sources, nil
}

// forms returns the lists of columns that a file without names may have:
// all, all but the labels, or only the features. Where two are as long, the earlier is meant.
func (sc *Schema) forms() [][]Column {
	inputs := slices.DeleteFunc(slices.Clone(sc.Columns), func(c Column) bool { return c.Kind == kindLabel })
	return [][]Column{sc.Columns, inputs, pick(sc.Columns, sc.featureColumns())}
}

// inputColumns is the width of the training data without its labels.
func (sc *Schema) inputColumns() int {
	if len(sc.Columns) == 0 {
		return sc.features()
	}
	return len(sc.Columns) - sc.labelCount()
}

func (sc *Schema) explainsWidth(width int) bool {
	return width == sc.inputColumns() || width == sc.inputColumns()+sc.labelCount() || width == len(sc.featureColumns())
}

func (r *reader) matchByPosition(t *table) ([]Column, []column, error) {
	forms := r.fitted.forms()
	if len(t.labels) > 0 || t.firstIndex != nil {
		forms = forms[1:]
	}
	for _, form := range forms {
		if len(form) == len(t.columns) {
			return form, t.columns, nil
		}
	}
	return nil, nil, r.errColumnCount(len(t.columns))
}

// matchPlainNumbers is for a schema with no columns of its own.
func (r *reader) matchPlainNumbers(t *table) ([]Column, []column, error) {
	columns, err := r.chosenKinds(t.columns)
	if err != nil {
		return nil, nil, err
	}
	free, features := columnsOfKind(columns, ""), r.fitted.features()
	labelLast := len(r.opts.Label) == 0 && len(t.labels) == 0 && t.firstIndex == nil && len(free) == features+r.fitted.labelCount()
	if len(free) != features && !labelLast {
		return nil, nil, r.errColumnCount(len(free))
	}
	for n, i := range free {
		if columns[i].Kind = kindNumber; n >= features {
			columns[i].Kind = kindLabel
		}
	}
	return columns, t.columns, nil
}

func (r *reader) errColumnCount(columns int) error {
	return errors.Errorf("%s: the table has %s, matched by position, but the model takes %d, or %d with the label",
		r.path, count(columns, "column"), r.fitted.inputColumns(), r.fitted.inputColumns()+r.fitted.labelCount())
}
