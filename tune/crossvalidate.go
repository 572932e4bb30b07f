package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
)

// CrossValidate scores any way of making a model. It holds out each of so many folds in turn, gives fit the other rows,
// and pools the scores of the predictions. The result's Folds has each one's own.
//
// Copies and groups stay whole. The folds of a series are stretches of its later half, each predicted from the rows before it.
func CrossValidate(
	ctx context.Context, data *dataset.Set, folds int, seed uint64, fit func(context.Context, *dataset.Set) (*model.Model, error),
) (_ model.Validation, err error) {
	defer func() { err = setting.InCall(err, "tune.CrossValidate") }()
	if err := holdout.CheckFolds(data, folds); err != nil {
		return model.Validation{}, err
	}
	batches := make([]metrics.Batch, folds)
	for fold := range batches {
		training, heldOut, err := split(data, folds, fold, seed)
		if err != nil {
			return model.Validation{}, err
		}
		m, err := fit(novelty.Skip(ctx), training)
		if err == nil {
			batches[fold], err = predict(ctx, m, heldOut, metrics.Level)
		}
		if err != nil {
			return model.Validation{}, errors.Wrapf(err, "fold %d", fold+1)
		}
	}
	regime := holdout.RegimeOf(data)
	method := map[holdout.Regime]string{
		holdout.NewRows: "%d-fold cross-validation", holdout.NewGroups: "%d-fold cross-validation on whole groups",
		holdout.LaterDates: "forecasting %d stretches of time, each from the rows before it",
	}[regime]
	return regime.Validation(fmt.Sprintf(method, folds), batches...), nil
}

// split returns the rows outside and inside one fold.
func split(data *dataset.Set, folds, fold int, seed uint64) (training, heldOut *dataset.Set, err error) {
	outside, inside, err := holdout.Fold(data, folds, fold, seed)
	if err != nil {
		return nil, nil, err
	}
	training = data.Select(outside)
	return training, data.Select(inside), errors.Wrapf(training.Validate(), "without the rows of fold %d", fold+1)
}

// predict puts a model's predictions of a fold beside the truth, with its intervals at a level if it has any.
func predict(ctx context.Context, m *model.Model, fold *dataset.Set, level float64) (b metrics.Batch, err error) {
	if b.Task, err = task.OfFold(fold); err != nil {
		return b, err
	}
	if m == nil || !slices.Equal(m.Classes(), b.Classes) || b.Classes == nil && m.Schema().Targets != b.Outputs {
		return b, errors.New("the model must have the data's targets, or its classes in their order")
	}
	if b.Groups, b.Times, b.Decision = fold.Groups, fold.Times, m.Decision(); b.Classes == nil {
		b.Level = level
	}
	predictions, err := m.PredictWith(ctx, fold.X, model.Extras{Interval: b.Level})
	if errors.Is(err, model.ErrUncalibrated) {
		return predict(ctx, m, fold, 0)
	}
	for _, p := range predictions {
		b.Append(p.Values, p.Low, p.High)
	}
	return b, err
}
