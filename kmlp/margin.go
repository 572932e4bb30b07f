package kmlp

import (
	"context"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A judge says whether a pruned model is within a margin of the whole one.
//
// Among the many that pruning tries, a poor model will pass on a few validation rows by luck. So where those are few,
// a model must also stay close to the whole one's answers on all the rows. That needs no labels, and leaves no room
// for luck: any change counts against it.
type judge struct {
	whole  *model.Model
	margin float64

	rows    *dataset.Set // nil where the validation rows are enough
	answers []model.Prediction
}

func (d *design) newJudge(ctx context.Context, whole *model.Model, margin float64) (_ *judge, err error) {
	const enoughValidation, mostRows = 1000, 5000
	j := &judge{whole: whole, margin: margin}
	heldOut := d.data.Len() - recipe.Holdout(d.Options).TrainingRows(d.data.Len())
	if heldOut+d.Validation.Len() >= enoughValidation {
		return j, nil
	}
	j.rows = d.data
	if d.data.Len() > mostRows {
		_, sample := d.data.Holdout(mostRows, d.Seed)
		j.rows = d.data.Select(sample)
	}
	j.answers, err = whole.Predict(ctx, j.rows.X)
	return j, err
}

func (j *judge) accepts(ctx context.Context, candidate *model.Model) (bool, error) {
	if within := finalError(candidate) <= finalError(j.whole)+j.margin; !within || j.rows == nil {
		return within, nil
	}
	answers, err := candidate.Predict(ctx, j.rows.X)
	if err != nil {
		return false, err
	}
	return j.expectedRise(answers) <= j.margin, nil
}

// expectedRise returns how much the error would rise with these answers, if the whole model's were the best possible.
func (j *judge) expectedRise(answers []model.Prediction) float64 {
	losses := make([]float64, len(answers))
	for i, best := range j.answers {
		if j.whole.Classes() != nil {
			losses[i] = best.Values[best.Label] - best.Values[answers[i].Label]
		} else {
			losses[i] = math.Pow(floats.Distance(best.Values, answers[i].Values, 2), 2) / float64(len(best.Values))
		}
	}
	lost := stat.Mean(losses, j.rows.Weights)
	if j.whole.Classes() != nil {
		return lost
	}
	rmse := finalError(j.whole)
	return math.Sqrt(rmse*rmse+lost) - rmse
}
