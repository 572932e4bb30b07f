package dataset

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// findColumns returns the indices of the columns that a flag lists, by name or by number from 1.
func (r *reader) findColumns(flag string, wanted, names []string) ([]int, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	known := newVocabulary(names)
	var indices []int
	for _, name := range wanted {
		name = strings.TrimSpace(name)
		index := known.find(name)
		if number, err := strconv.Atoi(name); index == notFound && err == nil && number >= 1 && number <= len(names) {
			index = number - 1
		}
		if index == notFound {
			return nil, errors.Errorf("%s: %s %s is not a column: give a number from 1 to %d, or one of %s",
				r.path, flag, phrase.Quote(name), len(names), phrase.QuoteList(names))
		}
		indices = append(indices, index)
	}
	return indices, nil
}

// kindFlag is an option that gives columns a kind.
type kindFlag struct {
	name, kind string
	columns    []string
}

func (o Options) kindFlags() []kindFlag {
	return []kindFlag{
		{flagLabel, kindLabel, o.Label},
		{flagIgnore, kindIgnored, o.Ignore},
		{flagCategorical, kindCategory, o.Categorical},
		{flagNumeric, kindNumber, o.Numeric},
		{flagWeight, kindWeight, o.weightColumns()},
	}
}

// chosenKinds returns the columns with the kinds that the options give them, and no kind for the rest.
func (r *reader) chosenKinds(columns []column) ([]Column, error) {
	names := namesOf(columns)
	chosen, chosenBy := make([]Column, len(columns)), make([]string, len(columns))
	for i, name := range names {
		chosen[i] = Column{Name: name, Caption: columns[i].caption}
	}
	for _, flag := range r.opts.kindFlags() {
		indices, err := r.findColumns(flag.name, flag.columns, names)
		if err != nil {
			return nil, err
		}
		for _, i := range indices {
			if chosenBy[i] != "" && chosenBy[i] != flag.name {
				return nil, errors.Errorf("%s: column %s is given to both %s and %s",
					r.path, phrase.Quote(names[i]), chosenBy[i], flag.name)
			}
			chosen[i].Kind, chosenBy[i] = flag.kind, flag.name
		}
	}
	return chosen, nil
}

// chooseDefaultLabel makes the last column that is not ignored, nor the weight, the label.
func (r *reader) chooseDefaultLabel(columns []Column) error {
	candidates := columnsOfKind(columns, "", kindCategory, kindNumber)
	if len(candidates) == 0 {
		return errors.Errorf("%s: every column is ignored", r.path)
	}
	label := &columns[candidates[len(candidates)-1]]
	if label.Kind == kindCategory {
		return errors.Errorf("%s: --categorical names the label, %s: use --task classify, "+
			"or choose another with --label", r.path, phrase.Quote(label.Name))
	}
	if label.Kind == kindNumber {
		return errors.Errorf("%s: --numeric names the label, %s: use --task regress, or choose another with --label",
			r.path, phrase.Quote(label.Name))
	}
	label.Kind = kindLabel
	soundsLikeLabel := func(c Column) bool {
		return c.Kind != kindIgnored && slices.Contains([]string{"label", "class", "target"}, folded(c.Name))
	}
	if i := slices.IndexFunc(columns, soundsLikeLabel); i >= 0 && !soundsLikeLabel(*label) {
		r.warn("%s: the label is the last column, %s: if it should be %s, use --label",
			r.path, phrase.Quote(label.Name), phrase.Quote(columns[i].Name))
	}
	return nil
}

// checkAgreement refuses options that contradict the fitted schema.
func (r *reader) checkAgreement() error {
	sc := r.fitted.Schema
	if r.opts.Task != "" && r.opts.Task != sc.task() {
		return errors.Errorf("%s: --task is %s, but the model was trained to %s", r.path, r.opts.Task, sc.task())
	}
	if len(sc.Columns) == 0 {
		return r.opts.refuse(r.path, "a model trained on plain numbers", flagCategorical, flagNumeric)
	}
	for _, flag := range r.opts.kindFlags() {
		if flag.kind == kindWeight {
			continue // a later file may have weights of its own
		}
		indices, err := r.findColumns(flag.name, flag.columns, sc.columnNames())
		if err != nil {
			return errors.WithMessage(err, "among the training file's columns")
		}
		for _, i := range indices {
			if column := sc.Columns[i]; column.Kind != flag.kind {
				return errors.Errorf("%s: %s cannot change column %s, which was trained as %q",
					r.path, flag.name, phrase.Quote(column.Name), column.Kind)
			}
		}
	}
	return nil
}
