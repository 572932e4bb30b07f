package model

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
)

// A Goal is what a classifier's answers are to achieve. Its Costs map the name of a class to the cost of missing one of
// its rows, which is otherwise 1. Or its Recall is the share to find of the rows of a Class, by default the rarer of two.
// The zero value is the fewest errors.
type Goal = decision.Goal

// A Decision is a [Goal], and the Thresholds that serve it, one for each class. Its Answer for some probabilities is the class
// whose probability is the greatest multiple of its threshold. So of two classes, it is the one that exceeds its threshold.
type Decision = decision.Decision

// Balanced returns the goal under which every class of data counts alike, so that the cost per row is their mean error.
func Balanced(data *dataset.Set) (Goal, error) {
	t, err := task.Of(data)
	if err = cmp.Or(err, data.Validate()); err != nil || t.Classes == nil {
		return Goal{}, setting.InCall(cmp.Or(err, errors.New("it does not apply to regression")), "model.Balanced")
	}
	goal, totals := Goal{Costs: map[string]float64{}}, t.Normalized().ClassTotals()
	even := floats.Sum(totals) / float64(floats.Count(func(total float64) bool { return total > 0 }, totals))
	for class, total := range totals {
		if total > 0 {
			goal.Costs[t.Classes[class]] = even / total
		}
	}
	return goal, nil
}

// Decide returns a copy of a classifier whose predicted classes serve a goal. Its probabilities stay as they are.
//
// With nil rows, the thresholds are chosen on those of the first of its Validations, and all are scored again.
// Or give labelled rows that the fit did not use, whose scores then come first. With no rows at all, costs follow Bayes's rule,
// and a recall is an error. A loaded model no longer knows its validation rows, so of their scores it keeps only those of the probabilities.
func (m *Model) Decide(ctx context.Context, goal Goal, held *dataset.Set) (_ *Model, err error) {
	defer func() { err = setting.InCall(err, "model.Decide") }()
	spec := m.spec
	if _, err := decision.Resolve(goal, spec.Classes); err != nil || spec.Classes == nil {
		return nil, cmp.Or(err, errors.New("a regression has no decision to make"))
	}
	if held != nil {
		b, _, err := m.batch(ctx, held, Extras{})
		if err != nil {
			return nil, err
		}
		spec.Validations = holdout.WithChoosing(spec.Validations, b)
	}
	if spec.Decision, spec.Validations, err = holdout.Decide(goal, spec.Classes, spec.Validations); err != nil {
		return nil, err
	}
	return own(spec)
}

// Decision returns how the model turns probabilities into a class. It is nil if it takes the likeliest.
func (m *Model) Decision() *Decision { return nodes.Clone(m.spec.Decision) }
