package holdout

import (
	"slices"

	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
)

// A Validation is the scores to expect on one kind of row, from rows that the fit had not seen. Its JSON names are the format.
type Validation struct {
	For    string `json:"for"`    // such as "new rows", "new groups" or "later dates"
	Method string `json:"method"` // such as "cross-validation by patient"
	metrics.Scores
	// Folds has each fold's own scores, after tune.CrossValidate.
	Folds []metrics.Scores `json:"folds,omitempty"`

	// rows holds a classifier's labels and probabilities, a batch for each fold, to choose a threshold on. They are never saved.
	rows []metrics.Batch
}

// Validation scores some rows that were predicted by the given method: one batch, or one for each fold.
func (r Regime) Validation(method string, folds ...metrics.Batch) Validation {
	v, pooled := Validation{For: string(r), Method: method}, metrics.NewTally()
	for _, b := range folds {
		if pooled.Add(b); len(folds) > 1 {
			own := metrics.Score(b)
			own.Classes = nil // which would fill the file, if they are many
			v.Folds = append(v.Folds, own)
		}
	}
	if v.Scores = pooled.Scores(); folds[0].Classes != nil {
		v.rows = folds
	}
	return v
}

// choseThreshold is the kind of row of a validation on rows that a user gave to choose a threshold.
const choseThreshold = "rows like those that chose the threshold"

// ChoseThreshold reports whether a validation is on such rows, and so not one of training's.
func ChoseThreshold(v Validation) bool { return v.For == choseThreshold }

// WithChoosing returns the validations with such rows first, in place of any earlier ones. [Decide] scores them.
func WithChoosing(validations []Validation, rows metrics.Batch) []Validation {
	first := Validation{For: choseThreshold, Method: "scoring those", rows: []metrics.Batch{rows}}
	return append([]Validation{first}, slices.DeleteFunc(slices.Clone(validations), ChoseThreshold)...)
}

// Decide returns the decision that serves a goal on the first validation's rows, and the validations under it.
// One whose rows are no longer known keeps only the scores that no threshold changes.
func Decide(goal decision.Goal, classes []string, validations []Validation) (*decision.Decision, []Validation, error) {
	rows := metrics.Batch{Task: task.Task{Outputs: len(classes), Classes: classes}}
	if validations = slices.Clone(validations); len(validations) > 0 && validations[0].rows != nil {
		rows = metrics.Pool(validations[0].rows)
	}
	d, err := decision.Fit(goal, rows.Task, rows.Predicted)
	if err != nil {
		return nil, nil, err
	}
	for i, v := range validations {
		if v.rows == nil {
			validations[i] = Validation{For: v.For, Method: v.Method, Scores: metrics.OfProbabilities(v.Scores)}
			continue
		}
		folds := slices.Clone(v.rows)
		for j := range folds {
			folds[j].Decision = d
		}
		validations[i] = Regime(v.For).Validation(v.Method, folds...)
	}
	return d, validations, nil
}
