package dataset

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// match finds the schema's columns in a later file. It returns them in the order of X, and any that weighs the rows.
func (r *reader) match(t *frame.Frame) (columns, weights []binding, err error) {
	if len(r.schema.Columns) == 0 {
		columns, err = r.matchPlainNumbers(t)
		return columns, ofKind(columns, KindWeight), err
	}
	weight, weights, err := r.chooseWeight(t)
	switch {
	case err != nil:
	case r.schema.Named && t.Named:
		columns, err = r.matchByName(t)
	default:
		columns, err = r.matchByPosition(t)
	}
	if weight != "" {
		if weights = lists.Filter(columns, func(b binding) bool { return b.Name == weight }); weights == nil && r.Labelled {
			r.Warn("%s lacks the weights of %s, so its rows count alike", r.Path, phrase.Column(weight))
		}
	}
	return columns, weights, err
}

// chooseWeight returns the name of the training file's column that weighs a later file's rows, or "" if none does.
// If the options name a column that only the later file has, it takes that out of t and returns it.
func (r *reader) chooseWeight(t *frame.Frame) (name string, own []binding, err error) {
	if r.opts.Weight == "" {
		return cmp.Or(namesOf(ofKind(r.schema.Columns, KindWeight))...), nil, nil
	}
	wanted := []string{r.opts.Weight}
	if at, err := findColumns(r.Path, option.Weight, wanted, namesOf(r.schema.Columns)); err == nil {
		return r.schema.Columns[at[0]].Name, nil, nil
	}
	at, err := findColumns(r.Path, option.Weight, wanted, frame.Names(t.Columns))
	if err != nil {
		return "", nil, err
	}
	own = []binding{{&Column{}, new(t.Columns[at[0]])}}
	t.Columns = slices.Delete(t.Columns, at[0], at[0]+1)
	return "", own, nil
}

func (r *reader) matchByName(t *frame.Frame) (columns []binding, err error) {
	inFile := literal.NewVocabulary(frame.Names(t.Columns))
	used := make([]bool, len(t.Columns))
	var absent, extra []string
	for i, col := range r.schema.Columns {
		// The match must hold both ways, or one column could stand for both "x" and "X".
		if index := inFile.Find(col.Name); index >= 0 && r.Trained.ByName.Find(t.Columns[index].Name) == i {
			columns, used[index] = append(columns, binding{&r.schema.Columns[i], &t.Columns[index]}), true
		} else if col.isFeature() {
			absent = append(absent, col.Name)
		}
	}
	for i, source := range t.Columns {
		if !used[i] && !slices.Contains(r.kept, source.Name) {
			extra = append(extra, source.Name)
		}
	}
	if len(absent) > 0 {
		return nil, errors.Errorf("%s: the header %s; it has %s",
			r.Path, describeAbsent(absent), phrase.QuoteList(frame.Names(t.Columns)))
	}
	r.warnOfExtra(extra)
	return columns, nil
}

func describeAbsent(names []string) string {
	return "lacks " + phrase.Count(len(names), "column") + " that the model needs: " + phrase.QuoteList(names)
}

func (r *reader) warnOfExtra(names []string) {
	if len(names) > 0 {
		r.Warn("%s: left out %s that the training file does not have: %s",
			r.Path, phrase.Count(len(names), "column"), phrase.QuoteList(names))
	}
}

// layouts returns the lists of columns that a file without names may have: all, all but the weight, all but the labels,
// all but both, or only the features. Where two are as long, the earlier is meant.
func (sc *Schema) layouts() [][]Column {
	without := func(kinds ...Kind) []Column {
		return slices.DeleteFunc(slices.Clone(sc.Columns), func(c Column) bool { return slices.Contains(kinds, c.Kind) })
	}
	return [][]Column{
		sc.Columns, without(KindWeight), without(KindLabel), without(KindLabel, KindWeight),
		lists.Filter(sc.Columns, Column.isFeature),
	}
}

func (r *reader) matchByPosition(t *frame.Frame) ([]binding, error) {
	labelsApart := len(t.Labels) > 0 || t.FirstIndex != nil
	layouts := slices.DeleteFunc(r.schema.layouts(), func(layout []Column) bool {
		return len(layout) != len(t.Columns) || labelsApart && len(ofKind(layout, KindLabel)) > 0
	})
	if len(layouts) == 0 {
		return nil, r.errColumnCount(len(t.Columns))
	}
	first, last := layouts[0], layouts[len(layouts)-1]
	if r.opts.Labelled || slices.EqualFunc(first, last, func(a, b Column) bool { return a.Name == b.Name }) {
		return bind(first, t.Columns), nil
	}
	// The file lacks the label or the weight. To predict it matters only where that leaves the features.
	if !slices.EqualFunc(first, last, func(a, b Column) bool { return a.isFeature() == b.isFeature() }) {
		return nil, errors.Errorf("%s: the table has %s, matched by position, "+
			"so it lacks the label or the weight, and nothing says which: give it both, or neither",
			r.Path, phrase.Count(len(t.Columns), "column"))
	}
	return bind(last, t.Columns), nil
}

// matchPlainNumbers is for a schema with no columns of its own.
func (r *reader) matchPlainNumbers(t *frame.Frame) ([]binding, error) {
	chosen, err := r.chosenKinds(t.Columns)
	if err != nil {
		return nil, err
	}
	columns := bind(chosen, t.Columns)
	free, features := ofKind(columns, ""), r.schema.features()
	labelLast := len(r.opts.Label) == 0 && len(t.Labels) == 0 && t.FirstIndex == nil &&
		len(free) == features+r.schema.labelCount()
	if len(free) != features && !labelLast {
		return nil, r.errColumnCount(len(free))
	}
	for n, b := range free {
		if b.Kind = KindNumber; n >= features {
			b.Kind = KindLabel
		}
	}
	return columns, nil
}

func (r *reader) errColumnCount(columns int) error {
	inputs := r.schema.inputColumns()
	return errors.Errorf("%s: the table has %s, matched by position, but the model takes %d, or %d with the label",
		r.Path, phrase.Count(columns, "column"), inputs, inputs+r.schema.labelCount())
}
