package dataset

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// fitLabels decides the task and the classes. It returns the rows that have a label, or nil if all do.
func (r *reader) fitLabels(t *frame.Frame, labels []binding) (rows []int, err error) {
	var first *infer.Cells
	for _, b := range labels {
		c := r.cells(b, nil).Parse()
		first = cmp.Or(first, c)
		if r.opts.Task == Regress || r.opts.Task == "" && !t.Classes && c.Other > 0 && len(c.Distinct()) > infer.FewValues {
			if b.Clock = string(infer.ClockOf(c)); b.Clock != "" {
				r.Warn("%s holds durations or times of day, so it is predicted in seconds", c.Subject())
			}
		}
	}
	classify := r.opts.Task != Regress && len(labels) == 1
	switch {
	case len(labels) > 1 && r.opts.Task == Classify:
		return nil, errors.Errorf("%s: classification takes one label column, but there are %d: %s",
			r.Path, len(labels), phrase.QuoteList(frame.Names(sourcesOf(labels))))
	case len(labels) == 1 && r.opts.Task == "" && labels[0].Clock != "":
		classify = false
	case len(labels) == 1 && r.opts.Task == "" && !t.Classes:
		if classify, err = infer.AreClasses(first); err != nil {
			return nil, err
		}
	}
	if !classify {
		r.schema.Targets = len(labels)
	}
	rows, unlabelled := r.labelledRows(t, labels)
	switch {
	case len(rows) == 0:
		return nil, setting.Errorf("%s is the label, but no row has one: choose another with %s", first.Subject(), option.Label)
	case len(rows) == t.Rows:
		rows = nil
	default:
		r.Warn("%s: left out %s with no label", unlabelled, phrase.Count(t.Rows-len(rows), "row"))
	}
	if classify {
		err = r.fitClasses(t, r.cells(labels[0], rows).Parse())
	}
	return rows, err
}

func (r *reader) fitClasses(t *frame.Frame, c *infer.Cells) error {
	if n := len(c.Distinct()); n > frame.MaxClasses {
		return setting.Errorf("%s has %d classes, above the limit of %d: set %s to regress, or choose another %s",
			c.Subject(), n, frame.MaxClasses, option.Task, option.Label)
	}
	if r.schema.Classes = c.Levels(c.Distinct()); len(r.schema.Classes) == 1 {
		return setting.Errorf("%s is the label, but every row has %s: training needs two classes, or another %s",
			c.Subject(), phrase.Quote(r.schema.Classes[0]), option.Label)
	}
	sizes := usesOf(r.schema.Classes, c)
	lone := lists.Filter(r.schema.Classes, func(name string) bool { return sizes[name] == 1 })
	if len(lone) > 0 && t.Rows > infer.FewValues {
		r.Warn("%s has %s with only one row, which may be a slip or the wrong %s: %s",
			c.Subject(), phrase.Count(len(lone), "class"), option.Label, phrase.QuoteList(lone))
	}
	if t.ClassNames != nil {
		r.schema.Classes = t.ClassNames
	}
	return nil
}

// labelledRows returns the rows that have all their labels, and the position of the first that does not.
func (r *reader) labelledRows(t *frame.Frame, labels []binding) (rows []int, firstUnlabelled string) {
	lacking := make([]bool, t.Rows)
	for _, label := range labels {
		c := r.cells(label, nil).Parse()
		for i := range lacking {
			if lacking[i] = lacking[i] || r.lacksLabel(c, i); lacking[i] && firstUnlabelled == "" {
				firstUnlabelled = c.Position(i)
			}
		}
	}
	return slices.DeleteFunc(dense.Indices(t.Rows), func(row int) bool { return lacking[row] }), firstUnlabelled
}

// lacksLabel takes "-" or "none" as missing among numbers, unless the user's own marks or the model make it a class.
func (r *reader) lacksLabel(c *infer.Cells, i int) bool {
	switch {
	case c.Category(i) == "":
		return true
	case c.Raw == nil || !math.IsNaN(c.Values[i]) || !c.Missing.AmongNumbers(c.Raw[i]):
		return false
	case r.schema.task() == Regress:
		return true
	case r.Later:
		return !slices.Contains(r.schema.Classes, c.Raw[i])
	}
	return c.Numeric > 0 && c.Other == 0 && !c.Missing.HasOwn()
}

func checkTargets(c *infer.Cells) error {
	return c.CheckNumbers("a regression target must be a number: correct it, or use %s or another %s",
		option.Missing, option.Label)
}

// encodeLabels gives the set its Labels and Classes, or its Targets, from rows (nil for all) that have them.
// It also reads any column of weights, which are of no use without labels.
func (r *reader) encodeLabels(set *Set, t *frame.Frame, labels, weights []binding, rows []int) (err error) {
	r.summary.LabelNames = frame.Names(sourcesOf(labels))
	for _, b := range weights {
		if set.Weights, err = r.parseWeights(b, rows); err != nil {
			return err
		}
	}
	if r.schema.task() == Classify {
		return r.encodeClasses(set, t, r.cells(labels[0], rows).Parse())
	}
	targets := make([]float64, set.Len()*len(labels))
	for j, b := range labels {
		c := r.cells(b, rows)
		if err := cmp.Or(r.parseAs(b.Column, c), checkTargets(c)); err != nil {
			return err
		}
		for i, value := range c.Values {
			targets[i*len(labels)+j] = value
		}
	}
	set.Targets = dense.Of(targets, set.Len(), len(labels))
	return nil
}

func (r *reader) encodeClasses(set *Set, t *frame.Frame, c *infer.Cells) error {
	trained := set.Schema.Classes
	set.Labels = make([]int, len(c.Values))
	// Class indices stand for the model's classes in order, unless those are numbers themselves.
	byIndex := t.Indexed && lists.Count(trained, literal.IsNumber) < len(trained)
	for i, value := range c.Values {
		name := c.Category(i)
		if byIndex && infer.IsWhole(value) && value >= 0 && value < float64(len(trained)) {
			name = trained[int(value)]
		}
		if set.Labels[i] = r.Trained.ByClass.Find(name); set.Labels[i] < 0 {
			set.Labels[i] = len(trained) + r.unseenClass(c, name)
		}
		if set.Labels[i] == frame.MaxClasses {
			return c.ErrorAt(i, "which takes the classes above the limit of %d", frame.MaxClasses)
		}
	}
	set.Classes = slices.Concat(trained, r.unseenClasses)
	return nil
}

// unseenClass returns a class's place among those that training did not have.
func (r *reader) unseenClass(c *infer.Cells, name string) int {
	index := r.unseenIndex.Find(name)
	if index < 0 {
		index, name, r.labelSubject = len(r.unseenClasses), strings.Clone(name), c.Subject()
		r.unseenIndex.Add(name, index)
		r.unseenClasses = append(r.unseenClasses, name)
	}
	return index
}

// parseWeights returns the weights of the given rows, or of all if rows is nil.
func (r *reader) parseWeights(b binding, rows []int) ([]float64, error) {
	const expected = "a weight must be a number, 0 or more"
	c := r.cells(b, rows)
	if err := cmp.Or(r.parseAs(b.Column, c), c.CheckNumbers(expected)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(c.Values, math.IsNaN); i >= 0 {
		return nil, c.ErrorAt(i, "which is missing, but "+expected)
	}
	if i := slices.IndexFunc(c.Values, func(weight float64) bool { return weight < 0 }); i >= 0 {
		return nil, c.ErrorAt(i, "but "+expected)
	}
	r.summary.Weight = c.Name
	return c.Values, nil
}
