// Package holdout decides which rows train a model, and which validate it.
package holdout

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
)

// A Rule is those of layerwise.Options that decide it.
type Rule struct {
	Validation *dataset.Set
	Holdout    int
	Seed       uint64
}

// TrainingRows returns how many of this many rows are left to train on.
func (r Rule) TrainingRows(rows int) int {
	switch {
	case r.Validation != nil || r.Holdout < 0 || r.Holdout == 0 && rows < 500:
		return rows
	case r.Holdout == 0:
		return rows - min(rows/10, 5000)
	}
	return rows - r.Holdout
}

// Rows returns the rows of data that are trained on, and those that are held out, each ascending.
func (r Rule) Rows(data *dataset.Set) (training, validation []int) {
	if held := data.Len() - r.TrainingRows(data.Len()); held > 0 {
		return data.Holdout(held, r.Seed)
	}
	return dense.Indices(data.Len()), nil
}

// A Split is the rows of one fit. They are numbered through the training data, and then through any validation data.
type Split struct {
	// Task has weights with a mean of 1.
	task.Task
	// Training and Validation are in random order, so their first rows serve as a sample. Neither has a row of
	// weight 0, which must not become a centre or set a scale.
	Training, Validation []int
}

// Split checks the training data and the rule, and applies it.
func (r Rule) Split(data *dataset.Set) (Split, error) {
	t, err := task.Of(data)
	switch err = cmp.Or(err, data.Validate()); {
	case err != nil:
		return Split{}, err
	case r.Validation != nil && r.Holdout != 0:
		return Split{}, setting.Errorf("{Holdout} does not apply when {Validation} is given")
	case r.TrainingRows(data.Len()) < 2:
		return Split{}, setting.Errorf("{Holdout} is %d, which of %d rows leaves too few to train on", max(0, r.Holdout), data.Len())
	}
	s := Split{Task: t.Normalized()}
	if r.Validation != nil {
		validation, err := r.validationTask(data, t)
		if err != nil {
			return s, errors.Wrap(err, "the validation data")
		}
		s.Task = s.Concat(validation.Normalized())
	}
	s.Training, s.Validation = r.Rows(data)
	s.Validation = append(s.Validation, dense.Indices(s.Len())[data.Len():]...)
	rng := random.New(r.Seed, random.Order)
	for _, rows := range []*[]int{&s.Training, &s.Validation} {
		*rows = slices.DeleteFunc(*rows, func(row int) bool { return s.Weights[row] == 0 })
		random.Shuffle(*rows, rng)
	}
	if len(s.Training) < 2 {
		return s, errors.New("fewer than two training rows have a weight above 0")
	}
	return s, nil
}

func (r Rule) validationTask(data *dataset.Set, training task.Task) (task.Task, error) {
	if v := r.Validation; v.Len() > 0 && !slices.Equal(dense.RowShape(v.X), dense.RowShape(data.X)) {
		return task.Task{}, errors.Errorf("its rows have shape %v, but the training data's have %v", v.X.Shape()[1:], data.X.Shape()[1:])
	}
	t, err := task.For(r.Validation, training.Classes, training.Outputs)
	return t, cmp.Or(err, t.CheckKnown())
}

// CheckFolds refuses a set that is not valid, or a number of folds that [Fold] could not deal it into.
func CheckFolds(data *dataset.Set, k int) error {
	if err := data.Validate(); err != nil {
		return err
	}
	if k < 2 {
		return setting.Invalid("Folds", k, "be at least 2")
	}
	_, _, err := Fold(data, min(k, data.Len()+1), 0, 0)
	if err != nil && data.IsSeries() {
		return setting.Errorf("{Folds} is %d, which takes twice as many distinct times", k)
	} else if err != nil {
		return setting.Errorf("{Folds} is %d, which is more than the distinct rows or groups", k)
	}
	return nil
}

// Fold deals data into k folds for cross-validation, and returns the rows outside one of them and those inside.
// The folds of a series lie in its later half, the latest first, and each is predicted from the rows before it alone.
func Fold(data *dataset.Set, k, fold int, seed uint64) (training, heldOut []int, err error) {
	series := data.IsSeries()
	if series {
		k, fold = 2*k, 2*k-1-fold
	}
	folds, err := data.Folds(k, seed)
	if err != nil {
		return nil, nil, err
	}
	if series {
		folds = folds[:fold+1]
	}
	return slices.Concat(slices.Concat(folds[:fold]...), slices.Concat(folds[fold+1:]...)), folds[fold], nil
}
