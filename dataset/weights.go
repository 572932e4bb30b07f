package dataset

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// This file reads the column that says how much each row counts.

const notAWeight = "a weight must be a number, 0 or more"

// encodeWeights gives the set its Weights from the given rows (nil for all) of a column, written as col was.
func (r *reader) encodeWeights(set *Set, col Column, source column, rows []int) error {
	c := r.unparsed(source, rows)
	if err := r.readAs(col, c); err != nil {
		return err
	}
	if err := c.checkNumbers(notAWeight); err != nil {
		return err
	}
	if i := slices.IndexFunc(c.values, math.IsNaN); i >= 0 {
		return c.errorAt(i, "which is missing, but %s", notAWeight)
	}
	if i := slices.IndexFunc(c.values, func(weight float64) bool { return weight < 0 }); i >= 0 {
		return c.errorAt(i, "but %s", notAWeight)
	}
	set.Weights, r.summary.Weight = slices.Clone(c.values), source.name
	return nil
}

// fitWeights records how the training file writes its weights, if it has any, and gives them to the set.
func (r *reader) fitWeights(set *Set, sources []column, rows []int) error {
	for _, i := range columnsOfKind(set.Schema.Columns, kindWeight) {
		c, col := r.cellsOf(sources[i], rows), &set.Schema.Columns[i]
		if err := fitNotation(col, c); err != nil {
			return err
		}
		if err := r.encodeWeights(set, *col, sources[i], rows); err != nil {
			return err
		}
		if slices.Max(set.Weights) == 0 {
			return errors.Errorf("%s is the weight, but it is 0 in every row", c.subject())
		}
	}
	return nil
}

// chooseWeight returns the name of the training file's column that weighs the rows of t, or "" if none does.
// If the options name a column that only t has, it moves that from t's columns to its weights.
func (r *reader) chooseWeight(t *frame) (name string, err error) {
	sc := r.fitted.Schema
	if len(sc.Columns) == 0 {
		return "", nil // matchPlainNumbers finds it
	}
	trained := columnsOfKind(sc.Columns, kindWeight)
	if wanted := r.opts.weightColumns(); wanted != nil {
		if trained, err = r.findColumns(flagWeight, wanted, sc.columnNames()); err != nil {
			return "", r.takeWeights(t)
		}
	}
	if len(trained) == 0 {
		return "", nil
	}
	col := sc.Columns[trained[0]]
	if col.Kind != kindWeight && col.Kind != kindIgnored {
		return "", errors.Errorf("%s: --weight cannot change column %s, which was trained as %q",
			r.path, phrase.Quote(col.Name), col.Kind)
	}
	return col.Name, nil
}

func (r *reader) takeWeights(t *frame) error {
	own, err := r.findColumns(flagWeight, r.opts.weightColumns(), namesOf(t.columns))
	if err != nil {
		return err
	}
	at := own[0]
	t.weights = &weightColumn{source: t.columns[at]}
	t.columns = slices.Concat(t.columns[:at], t.columns[at+1:])
	return nil
}

// A weightColumn is a file's weights, and how training wrote them, if it had them.
type weightColumn struct {
	source  column
	trained Column
}

// findWeights gives t the weights that are among its matched columns. name is what chooseWeight returned.
func (r *reader) findWeights(t *frame, name string, columns []Column, sources []column) {
	at := slices.IndexFunc(columns, func(c Column) bool { return name != "" && c.Name == name })
	if len(r.fitted.Columns) == 0 {
		at = slices.IndexFunc(columns, func(c Column) bool { return c.Kind == kindWeight })
	}
	if at >= 0 {
		t.weights = &weightColumn{source: sources[at], trained: columns[at]}
	} else if name != "" && r.opts.Labelled {
		r.warn("%s lacks the weights of %s, so its rows count alike", r.path, describeColumn(name))
	}
}

func (o Options) weightColumns() []string {
	if o.Weight == "" {
		return nil
	}
	return []string{o.Weight}
}
