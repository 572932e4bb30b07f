package kmlp

import (
	"context"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/stat"
)

// A tolerance says whether a pruned model is within a margin of the whole one.
//
// Among the many that pruning tries, a poor model will pass on a few validation rows by luck. So where those are few,
// a model must also stay close to the whole one's answers on all the rows. That needs no labels, and leaves no room
// for luck: any change counts against it.
type tolerance struct {
	whole  *model.Model
	margin float64

	rows    *dataset.Set // nil where the validation rows are enough
	answers []model.Prediction
}

func (d *design) newTolerance(ctx context.Context, whole *model.Model, margin float64) (_ *tolerance, err error) {
	const enoughValidation, mostRows = 1000, 5000
	t := &tolerance{whole: whole, margin: margin}
	if d.data.Len()-d.rows+d.Validation.Len() >= enoughValidation {
		return t, nil
	}
	t.rows = d.data
	if d.data.Len() > mostRows {
		_, sample := d.data.Holdout(mostRows, d.Seed)
		t.rows = d.data.Select(sample)
	}
	t.answers, err = whole.Predict(ctx, t.rows.X)
	return t, err
}

func (t *tolerance) accepts(ctx context.Context, candidate *model.Model) (bool, error) {
	if within := finalError(candidate) <= finalError(t.whole)+t.margin; !within || t.rows == nil {
		return within, nil
	}
	answers, err := candidate.Predict(ctx, t.rows.X)
	if err != nil {
		return false, err
	}
	return t.expectedRise(answers) <= t.margin, nil
}

// expectedRise returns how much the error would rise with these answers, if the whole model's were the best possible.
func (t *tolerance) expectedRise(answers []model.Prediction) float64 {
	losses := make([]float64, len(answers))
	for i, best := range t.answers {
		if t.whole.Classes() != nil {
			losses[i] = best.Values[best.Label] - best.Values[answers[i].Label]
		} else {
			losses[i] = metrics.SquaredError(metrics.Row{Predicted: answers[i].Values, Target: best.Values})
		}
	}
	lost := stat.Mean(losses, t.rows.Weights)
	if t.whole.Classes() != nil {
		return lost
	}
	rmse := finalError(t.whole)
	return math.Sqrt(rmse*rmse+lost) - rmse
}
