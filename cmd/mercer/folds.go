package main

import (
	"context"
	"fmt"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/tune"
)

// crossValidated also fits to so many folds, whose scores become the model's first validation.
// They come last, so that a stop loses only them.
func (fit trainer) crossValidated(folds int) trainer {
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		if err := holdout.CheckFolds(data, folds); err != nil {
			return nil, err
		}
		m, err := fit(ctx, data, options)
		if err != nil {
			return nil, err
		}
		fold := 0
		v, err := tune.CrossValidate(ctx, data, folds, options.Seed, func(ctx context.Context, training *dataset.Set) (*model.Model, error) {
			if fold++; halt.Asked(options.Stop) {
				return nil, monitor.ErrStopped
			}
			return fit(ctx, training, recipe.Aside(recipe.Unwarned(options), fmt.Sprintf("fold %d of %d", fold, folds)))
		})
		switch {
		case halt.Asked(options.Stop):
			return m, nil
		case err != nil:
			return nil, err
		}
		spec := m.Spec()
		spec.Validations = append([]model.Validation{v}, spec.Validations...)
		return model.New(spec)
	}
}
