package dataset

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// fitLabels decides the task and the classes. It returns the rows that have a label, or nil if all do.
func (r *reader) fitLabels(sc *Schema, t *frame, labels []column) ([]int, error) {
	first := r.cellsOf(labels[0], nil)
	task := r.opts.Task
	switch {
	case len(labels) > 1 && task == Classify:
		return nil, errors.Errorf("%s: classification takes one label column, but there are %d: %s",
			r.path, len(labels), phrase.QuoteList(namesOf(labels)))
	case len(labels) > 1:
		task = Regress
	case task == "" && (t.coded || t.oneHot):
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
		r.warn("%s: left out %s with no label", unlabelled, phrase.Count(t.rows-len(rows), "row"))
	}
	if task == Regress {
		return rows, nil
	}
	return rows, r.fitClasses(sc, t, r.cellsOf(labels[0], rows))
}

func (r *reader) fitClasses(sc *Schema, t *frame, c *cells) error {
	spellings, _ := c.spellings()
	if len(spellings) > maxClasses {
		return errors.Errorf("%s has %d classes, above the limit of %d: use --task regress, or another --label",
			c.subject(), len(spellings), maxClasses)
	}
	sc.Classes = r.sortedNames(c, spellings)
	if len(sc.Classes) == 1 {
		return errors.Errorf("%s is the label, but every row has %s: training needs two classes, or another --label",
			c.subject(), phrase.Quote(sc.Classes[0]))
	}
	if lone := loneClasses(c, spellings); len(lone) > 0 && t.rows > fewValues {
		r.warn("%s has %s with only one row, which may be a slip or the wrong --label: %s",
			c.subject(), phrase.Count(len(lone), "class"), phrase.QuoteList(lone))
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
	case c.text == nil || !math.IsNaN(c.values[i]) || !c.marks.AmongNumbers(c.text[i]):
		return false
	case task == Regress:
		return true
	case r.fitted != nil:
		return !slices.Contains(r.fitted.Classes, c.text[i])
	}
	return c.numeric > 0 && c.other == 0 && !c.marks.HasOwn()
}

const notATarget = "a regression target must be a number: correct it, or use --missing or another --label"

// encodeLabels gives the set its Labels and Classes, or its Targets, from rows that all have them.
// Weights serve only to score, so a later file's are read with its labels.
func (r *reader) encodeLabels(set *Set, t *frame, labels []column, rows []int) error {
	r.summary.LabelNames = namesOf(labels)
	if t.weights != nil {
		if err := r.encodeWeights(set, t.weights.trained, t.weights.source, rows); err != nil {
			return err
		}
	}
	if set.Schema.task() == Classify {
		return r.encodeClasses(set, t, r.cellsOf(labels[0], rows))
	}
	targets := make([]float64, set.Len()*len(labels))
	for j, col := range set.Schema.labelColumns() {
		c := r.unparsed(labels[j], rows)
		if err := cmp.Or(r.readAs(col, c), c.checkNumbers(notATarget)); err != nil {
			return err
		}
		for i, value := range c.values {
			targets[i*len(labels)+j] = value
		}
	}
	set.Targets = newTensor(targets, set.Len(), len(labels))
	return nil
}

func (r *reader) encodeClasses(set *Set, t *frame, c *cells) error {
	trained := set.Schema.Classes
	set.Labels = make([]int, len(c.values))
	// An image folder's codes stand for the model's classes in order, unless those are numbers themselves.
	byIndex := t.coded && countFunc(trained, literal.IsNumber) < len(trained)
	for i, value := range c.values {
		name := c.category(i)
		if byIndex && isWhole(value) && value >= 0 && value < float64(len(trained)) {
			name = trained[int(value)]
		}
		if set.Labels[i] = r.fitted.classes.find(name); set.Labels[i] == notFound {
			set.Labels[i] = len(trained) + r.unseenClass(c, name)
		}
		if set.Labels[i] == maxClasses {
			return c.errorAt(i, "which takes the classes above the limit of %d", maxClasses)
		}
	}
	set.Classes = slices.Concat(trained, r.unseenClasses)
	return nil
}

// unseenClass returns a class's place among those that training did not have.
func (r *reader) unseenClass(c *cells, name string) int {
	if r.unseenIndex == nil {
		r.unseenIndex, r.labelSubject = newVocabulary(nil), c.subject()
	}
	index := r.unseenIndex.find(name)
	if index == notFound {
		index, name = len(r.unseenClasses), strings.Clone(name)
		r.unseenIndex.add(name, index)
		r.unseenClasses = append(r.unseenClasses, name)
	}
	return index
}
