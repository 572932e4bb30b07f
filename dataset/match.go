package dataset

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// Each matcher returns the encodings of the columns that t has, with features in the order of X,
// and t's column for each.

func (r *reader) matchByName(t *frame) (columns []Column, sources []column, err error) {
	inFile := newVocabulary(namesOf(t.columns))
	trained := r.fitted.names
	used := make([]bool, len(t.columns))
	var absent, extra []string
	for i, col := range r.fitted.Columns {
		// The match must hold both ways, or one column could stand for both "x" and "X".
		if index := inFile.find(col.Name); index != notFound && trained.find(t.columns[index].name) == i {
			columns, sources, used[index] = append(columns, col), append(sources, t.columns[index]), true
		} else if col.Features() > 0 {
			absent = append(absent, col.Name)
		}
	}
	for i, source := range t.columns {
		if !used[i] && !slices.Contains(r.kept, source.name) {
			extra = append(extra, source.name)
		}
	}
	if len(absent) > 0 {
		return nil, nil, errors.Errorf("%s: the header %s; it has %s",
			r.path, describeAbsent(absent), phrase.QuoteList(namesOf(t.columns)))
	}
	r.warnOfExtra(extra)
	return columns, sources, nil
}

func describeAbsent(names []string) string {
	return "lacks " + phrase.Count(len(names), "column") + " that the model needs: " + phrase.QuoteList(names)
}

func (r *reader) warnOfExtra(names []string) {
	if len(names) > 0 {
		r.warn("%s: left out %s that the training file does not have: %s",
			r.path, phrase.Count(len(names), "column"), phrase.QuoteList(names))
	}
}

// forms returns the lists of columns that a file without names may have: all, all but the weight, all but the labels,
// all but both, or only the features. Where two are as long, the earlier is meant.
func (sc *Schema) forms() [][]Column {
	without := func(kinds ...string) []Column {
		return slices.DeleteFunc(slices.Clone(sc.Columns), func(c Column) bool { return slices.Contains(kinds, c.Kind) })
	}
	return [][]Column{
		sc.Columns, without(kindWeight), without(kindLabel), without(kindLabel, kindWeight),
		pick(sc.Columns, sc.featureColumns()),
	}
}

// inputColumns is the width of the training data without its labels.
func (sc *Schema) inputColumns() int {
	if len(sc.Columns) == 0 {
		return sc.features()
	}
	return len(sc.Columns) - sc.labelCount()
}

func (r *reader) matchByPosition(t *frame) ([]Column, []column, error) {
	labelsApart := len(t.labels) > 0 || t.firstIndex != nil
	forms := slices.DeleteFunc(r.fitted.forms(), func(form []Column) bool {
		return len(form) != len(t.columns) || labelsApart && len(columnsOfKind(form, kindLabel)) > 0
	})
	if len(forms) == 0 {
		return nil, nil, r.errColumnCount(len(t.columns))
	}
	first, last := forms[0], forms[len(forms)-1]
	if r.opts.Labelled || slices.EqualFunc(first, last, func(a, b Column) bool { return a.Name == b.Name }) {
		return first, t.columns, nil
	}
	// The file lacks the label or the weight. To predict it matters only where that leaves the features.
	if !slices.EqualFunc(first, last, func(a, b Column) bool { return (a.Features() > 0) == (b.Features() > 0) }) {
		return nil, nil, errors.Errorf("%s: the table has %s, matched by position, "+
			"so it lacks the label or the weight, and nothing says which: give it both, or neither",
			r.path, phrase.Count(len(t.columns), "column"))
	}
	return last, t.columns, nil
}

// matchPlainNumbers is for a schema with no columns of its own.
func (r *reader) matchPlainNumbers(t *frame) ([]Column, []column, error) {
	columns, err := r.chosenKinds(t.columns)
	if err != nil {
		return nil, nil, err
	}
	free, features := columnsOfKind(columns, ""), r.fitted.features()
	labelLast := len(r.opts.Label) == 0 && len(t.labels) == 0 && t.firstIndex == nil &&
		len(free) == features+r.fitted.labelCount()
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
	inputs := r.fitted.inputColumns()
	return errors.Errorf("%s: the table has %s, matched by position, but the model takes %d, or %d with the label",
		r.path, phrase.Count(columns, "column"), inputs, inputs+r.fitted.labelCount())
}
