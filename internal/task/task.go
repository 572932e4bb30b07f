// Package task holds what is to be predicted of some rows: their classes or targets, and how much each row counts.
package task

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// A Task is the checked labels or targets of some rows. Methods that change it return a copy.
type Task struct {
	// Outputs is the number of classes, or of targets.
	Outputs int
	// Classes is nil in regression. After [Task.Match] it may go on past Outputs, with the classes that a model lacks.
	Classes []string
	Labels  []int
	Targets []float64 // in their own units, a row after another
	Weights []float64
}

// Of checks a set, and returns its task. Unlike training data, the set may have rows of only one class.
func Of(data *dataset.Set) (Task, error) {
	if err := data.Validate(); err != nil && !errors.Is(err, dataset.ErrOneClass) {
		return Task{}, err
	}
	t := Task{Classes: data.ClassNames(), Weights: data.Weights}
	if t.Weights == nil {
		t.Weights = slices.Repeat([]float64{1}, data.Len())
	}
	if data.Targets == nil {
		t.Outputs, t.Labels = len(t.Classes), data.Labels
		return t, nil
	}
	targets, err := dense.Contiguous(data.Targets)
	if err == nil {
		t.Outputs, t.Targets = dense.RowSize(targets), dense.Float64s(targets)
	}
	return t, err
}

// OfFold is [Of] for the rows of one fold. Unlike a whole set's, they may all have the weight 0.
func OfFold(fold *dataset.Set) (Task, error) {
	unweighted := *fold
	unweighted.Weights = nil
	t, err := Of(&unweighted)
	copy(t.Weights, fold.Weights)
	return t, err
}

// For is [Of] in the terms of a model, which has these classes or else this many targets.
// A set that names no classes has the model's own labels, unless some are too large for that and are its classes' names.
func For(data *dataset.Set, classes []string, outputs int) (Task, error) {
	t, err := Of(data)
	if err != nil {
		return t, err
	}
	isName := func(number string) bool { return slices.Contains(classes, number) }
	if len(data.Classes) == 0 && !slices.ContainsFunc(t.Classes[min(len(t.Classes), len(classes)):], isName) {
		copy(t.Classes, classes)
	}
	return t.Match(classes, outputs)
}

// Match numbers the labels as a model does, by the classes' names.
func (t Task) Match(classes []string, outputs int) (Task, error) {
	switch {
	case (classes == nil) != (t.Classes == nil):
		return t, errors.New("one of the model and the data has classes, and the other has targets")
	case classes == nil && outputs != t.Outputs:
		return t, errors.Errorf("the data has %d targets, but the model predicts %d", t.Outputs, outputs)
	case classes == nil:
		return t, nil
	}
	numbers := make(map[string]int, len(classes))
	for number, name := range classes {
		numbers[name] = number
	}
	matched := Task{Outputs: len(classes), Classes: slices.Clone(classes), Weights: t.Weights}
	for _, label := range t.Labels {
		name := t.Classes[label]
		if _, known := numbers[name]; !known {
			numbers[name], matched.Classes = len(matched.Classes), append(matched.Classes, name)
		}
		matched.Labels = append(matched.Labels, numbers[name])
	}
	return matched, nil
}

// CheckKnown refuses a matched task in which some row has a class that the model lacks.
func (t Task) CheckKnown() error {
	if row := slices.IndexFunc(t.Labels, func(label int) bool { return label >= t.Outputs }); row >= 0 {
		return errors.Errorf("row %d has the class %q, which the model's training data lacks", row+1, t.Classes[t.Labels[row]])
	}
	return nil
}

// Len returns the number of rows.
func (t Task) Len() int { return len(t.Weights) }

// Target returns a row's targets, in regression.
func (t Task) Target(row int) []float64 { return t.Targets[row*t.Outputs:][:t.Outputs] }

// Column returns a copy of one target's values.
func (t Task) Column(target int) []float64 {
	values := make([]float64, t.Len())
	for row := range values {
		values[row] = t.Target(row)[target]
	}
	return values
}

// Select returns the task of some rows.
func (t Task) Select(rows []int) Task {
	some := Task{Outputs: t.Outputs, Classes: t.Classes}
	for _, row := range rows {
		if some.Weights = append(some.Weights, t.Weights[row]); t.Classes != nil {
			some.Labels = append(some.Labels, t.Labels[row])
		} else {
			some.Targets = append(some.Targets, t.Target(row)...)
		}
	}
	return some
}

// Concat returns t's rows, and then those of a task that has been matched to it.
func (t Task) Concat(other Task) Task {
	t.Labels, t.Targets = slices.Concat(t.Labels, other.Labels), slices.Concat(t.Targets, other.Targets)
	t.Weights = slices.Concat(t.Weights, other.Weights)
	return t
}

// Set returns the rows as a set, given their features.
func (t Task) Set(x *tensor.Dense) *dataset.Set {
	set := &dataset.Set{X: x, Classes: t.Classes, Labels: t.Labels, Weights: t.Weights}
	if t.Classes == nil {
		set.Targets = dense.Of(t.Targets, t.Len(), t.Outputs)
	}
	return set
}
