package dataset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// findColumns returns the indices of the columns that an option lists, by name or by number from 1.
func findColumns(path string, field setting.Name, wanted, names []string) (indices []int, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	known := literal.NewVocabulary(names)
	for _, name := range wanted {
		name = strings.TrimSpace(name)
		index := known.Find(name)
		if number, err := strconv.Atoi(name); index < 0 && err == nil && number >= 1 && number <= len(names) {
			index = number - 1
		}
		if index < 0 {
			return nil, setting.Errorf("%s: %s %s is not a column: give a number from 1 to %d, or one of %s",
				path, field, phrase.Quote(name), len(names), phrase.QuoteList(names))
		}
		indices = append(indices, index)
	}
	return indices, nil
}

// A kindOption is an option that gives columns a kind.
type kindOption struct {
	field   setting.Name
	kind    Kind
	columns []string
}

func (o Options) kindOptions() []kindOption {
	options := []kindOption{
		{option.Label, KindLabel, o.Label},
		{option.Ignore, KindIgnored, o.Ignore},
		{option.Categorical, KindCategory, o.Categorical},
		{option.Numeric, KindNumber, o.Numeric},
		{option.Text, KindText, o.Text},
	}
	if o.Weight != "" {
		options = append(options, kindOption{option.Weight, KindWeight, []string{o.Weight}})
	}
	return options
}

// chosenKinds returns the columns with the kinds that the options give them, and no kind for the rest.
func (r *reader) chosenKinds(sources []frame.Column) ([]Column, error) {
	columns := lists.Map(sources, func(c frame.Column) Column { return Column{Name: c.Name, Caption: c.Caption} })
	chosenBy := make([]setting.Name, len(columns))
	for _, o := range r.opts.kindOptions() {
		indices, err := findColumns(r.Path, o.field, o.columns, frame.Names(sources))
		if err != nil {
			return nil, err
		}
		for _, i := range indices {
			if chosenBy[i] != "" && chosenBy[i] != o.field {
				return nil, setting.Errorf("%s: column %s is given to both %s and %s",
					r.Path, phrase.Quote(columns[i].Name), chosenBy[i], o.field)
			}
			columns[i].Kind, chosenBy[i] = o.kind, o.field
		}
	}
	return columns, nil
}

// chooseDefaultLabel makes the last column that is not ignored, nor the weight, the label.
func (r *reader) chooseDefaultLabel(columns []binding) error {
	candidates := ofKind(columns, "", KindCategory, KindNumber)
	if len(candidates) == 0 {
		return errors.Errorf("%s: every column is ignored", r.Path)
	}
	label := candidates[len(candidates)-1]
	if label.Kind != "" {
		field, task := option.Categorical, Classify
		if label.Kind == KindNumber {
			field, task = option.Numeric, Regress
		}
		return setting.Errorf("%s: %s names the label, %s: set %s to %s, or choose another with %s",
			r.Path, field, phrase.Quote(label.Name), option.Task, task, option.Label)
	}
	label.Kind = KindLabel
	soundsLikeLabel := func(c binding) bool {
		return c.Kind != KindIgnored && slices.Contains([]string{"label", "class", "target"}, literal.Folded(c.Name))
	}
	if i := slices.IndexFunc(columns, soundsLikeLabel); i >= 0 && !soundsLikeLabel(label) {
		r.Warn("%s: the label is the last column, %s: if it should be %s, use %s",
			r.Path, phrase.Quote(label.Name), phrase.Quote(columns[i].Name), option.Label)
	}
	return nil
}

// checkAgreement refuses options that contradict the schema.
func (r *reader) checkAgreement() error {
	sc := r.schema
	if !zeroOr(r.opts.Task, sc.task()) {
		return setting.Errorf("%s: %s is %s, but the model was trained to %s", r.Path, option.Task, r.opts.Task, sc.task())
	}
	if len(sc.Columns) == 0 {
		return r.Refuse("a model trained on plain numbers", option.Categorical, option.Numeric, option.Text, option.Group, option.Time)
	}
	for _, o := range []struct {
		field           setting.Name
		wanted, trained string
	}{{option.Group, r.opts.Group, sc.Group}, {option.Time, r.opts.Time, sc.Time}} {
		if name, err := r.namedColumn(o.field, o.wanted, sc.Columns); err != nil || o.wanted != "" && name != o.trained {
			return cmp.Or(err, setting.Errorf("%s: %s was settled in training, and cannot change", r.Path, o.field))
		}
	}
	for _, o := range r.opts.kindOptions() {
		indices, err := findColumns(r.Path, o.field, o.columns, namesOf(sc.Columns))
		if err != nil && o.kind != KindWeight { // a later file may have weights of its own
			return errors.WithMessage(err, "among the training file's columns")
		}
		for _, c := range dense.Pick(sc.Columns, indices) {
			if c.Kind != o.kind && (o.kind != KindWeight || c.Kind != KindIgnored) {
				return setting.Errorf("%s: %s cannot change column %s, which was trained as %q",
					r.Path, o.field, phrase.Quote(c.Name), c.Kind)
			}
		}
	}
	return nil
}
