package dataset

import (
	"maps"
	"math"
	"slices"

	"github.com/pkg/errors"
)

// fitLabels decides the task and the classes. It returns the rows that have a label, or nil if all do.
func (r *reader) fitLabels(sc *Schema, t *table, labels []column) ([]int, error) {
	first := r.cellsOf(labels[0], nil)
	task := r.opts.Task
	switch {
	case len(labels) > 1 && task == Classify:
		return nil, errors.Errorf("%s: classification takes one label column, but there are %d: %s", r.path, len(labels), quoteList(namesOf(labels)))
	case len(labels) > 1:
		task = Regress
	case task == "" && t.coded:
		task = Classify
	case task == "":
		var err error
		if task, err = r.guessTask(first); err != nil {
			return nil, err
		}
	}
	if task == Regress {
		sc.Targets = len(labels)
	}
	rows, unlabelled := r.labelledRows(task, labels)
	if len(rows) == 0 {
		return nil, errors.Errorf("%s is the label, but no row has one: choose another with --label", first.subject())
	}
	if unlabelled == "" {
		rows = nil
	} else {
		r.warn("%s: left out %s with no label", unlabelled, count(t.rows-len(rows), "row"))
	}
	if task == Regress {
		return rows, nil
	}
	return rows, r.fitClasses(sc, t, r.cellsOf(labels[0], rows))
}

func (r *reader) fitClasses(sc *Schema, t *table, c *cells) error {
	spellings, _ := c.spellings()
	if len(spellings) > maxClasses {
		return errors.Errorf("%s has %d classes, above the limit of %d: use --task regress, or another --label", c.subject(), len(spellings), maxClasses)
	}
	sc.Classes = r.sortedNames(c, spellings)
	if len(sc.Classes) == 1 {
		return errors.Errorf("%s is the label, but every row has %s: training needs two classes, or another --label", c.subject(), quote(sc.Classes[0]))
	}
	if lone := loneClasses(c, spellings); len(lone) > 0 && t.rows > fewValues {
		r.warn("%s has %s with only one row, which may be a slip or the wrong --label: %s", c.subject(), count(len(lone), "class"), quoteList(lone))
	}
	if t.codeNames != nil {
		sc.Classes = t.codeNames
	}
	return nil
}

func loneClasses(c *cells, spellings []string) []string {
	rows := map[string]int{}
	for i := range c.values {
		rows[c.category(i)]++
	}
	return slices.DeleteFunc(slices.Clone(spellings), func(name string) bool { return rows[name] > 1 })
}

// guessTask classifies text and a few whole numbers. It warns where whole numbers could be either.
func (r *reader) guessTask(c *cells) (Task, error) {
	counts := frequencies(c.values)
	values := slices.Sorted(maps.Keys(counts))
	whole := countFunc(values, isWhole) == len(values)
	switch {
	case !c.mostlyNumeric():
		spellings, _ := c.spellings()
		return Classify, checkCategorical(c, spellings, "--task classify or another --label")
	case c.other > 0:
		return "", c.checkNumbers("its other values are numbers: correct it, or use --missing or --task classify")
	case len(values) <= 2:
		return Classify, nil
	case !whole:
		return Regress, nil
	}
	sizes := slices.Collect(maps.Values(counts))
	numbered := (values[0] == 0 || values[0] == 1) && values[len(values)-1]-values[0] == float64(len(values)-1)
	balanced := slices.Min(sizes) >= 2 && slices.Max(sizes) <= 10*slices.Min(sizes)
	switch {
	case len(values) <= fewValues && (numbered || 2*len(values) <= c.numeric):
		return Classify, nil
	case numbered && balanced:
		r.warn("%s has %d whole numbers, taken as classes: if they are quantities, use --task regress", c.subject(), len(values))
		return Classify, nil
	}
	r.warn("%s has %d different whole numbers, taken as quantities: if they are classes, use --task classify", c.subject(), len(values))
	return Regress, nil
}

// labelledRows returns the rows that have all their labels, and the position of the first that does not.
func (r *reader) labelledRows(task Task, labels []column) (rows []int, firstUnlabelled string) {
	var lacking []bool
	for _, label := range labels {
		c := r.cellsOf(label, nil)
		if lacking == nil {
			lacking = make([]bool, len(c.values))
		}
		for i := range lacking {
			if r.lacksLabel(task, c, i) {
				lacking[i] = true
				if firstUnlabelled == "" {
					firstUnlabelled = c.position(i)
				}
			}
		}
	}
	for row, lacks := range lacking {
		if !lacks {
			rows = append(rows, row)
		}
	}
	return rows, firstUnlabelled
}

// lacksLabel takes "-" or "none" as missing among numbers, unless the user's own marks or the model make it a class.
func (r *reader) lacksLabel(task Task, c *cells, i int) bool {
	switch {
	case c.category(i) == "":
		return true
	case c.text == nil || !math.IsNaN(c.values[i]) || !c.marks.amongNumbers(c.text[i]):
		return false
	case task == Regress:
		return true
	case r.fitted != nil:
		return !slices.Contains(r.fitted.Classes, c.text[i])
	}
	return c.numeric > 0 && c.other == 0 && len(c.marks.text) == 0
}

// encodeLabels gives the set its Labels and Classes, or its Targets, from rows that all have them.
func (r *reader) encodeLabels(set *Set, t *table, labels []column, rows []int) error {
	r.summary.LabelNames = namesOf(labels)
	if set.Schema.task() == Classify {
		return r.encodeClasses(set, t, r.cellsOf(labels[0], rows))
	}
	targets := make([]float64, set.Len()*len(labels))
	for j, label := range labels {
		c := r.cellsOf(label, rows)
		if err := c.checkNumbers("a regression target must be a number: correct it, or use --missing or another --label"); err != nil {
			return err
		}
		for i, value := range c.values {
			targets[i*len(labels)+j] = value
		}
	}
	set.Targets = newTensor(targets, set.Len(), len(labels))
	return nil
}

func (r *reader) encodeClasses(set *Set, t *table, c *cells) error {
	trained := set.Schema.Classes
	set.Classes, set.Labels = slices.Clone(trained), make([]int, len(c.values))
	known := newVocabulary(trained)
	// An image folder's codes stand for the model's classes in order, unless those are numbers themselves.
	byIndex := t.coded && countFunc(trained, isNumber) < len(trained)
	for i, value := range c.values {
		name := c.category(i)
		if byIndex && isWhole(value) && value >= 0 && value < float64(len(trained)) {
			name = trained[int(value)]
		}
		class := known.find(name)
		if class == notFound {
			if class = len(set.Classes); class == maxClasses {
				return c.errorAt(i, "which takes the classes above the limit of %d", maxClasses)
			}
			known.add(name, class)
			set.Classes = append(set.Classes, name)
		}
		set.Labels[i] = class
	}
	if unseen := set.Classes[len(trained):]; len(unseen) > 0 {
		r.warn("%s has %s that training did not have, and the model cannot predict: %s", c.subject(), count(len(unseen), "class"), quoteList(unseen))
	}
	return nil
}
