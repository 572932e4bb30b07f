package tune

import (
	"context"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular"
	"gorgonia.org/tensor"
)

// constant returns a model that has these outputs for any of data's rows.
func constant(data *dataset.Set, outputs ...float64) (*model.Model, error) {
	layer := &nodes.Dense{Width: len(outputs), Weights: dense.Zeros(tensor.Float64, dense.RowSize(data.X), len(outputs)), Bias: dense.Of(outputs, len(outputs))}
	return model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: dense.RowShape(data.X), Dtype: tensor.Float64, Classes: data.ClassNames()})
}

func TestFoldsKeepGroupsWholeAndPredictTheFutureFromThePast(t *testing.T) {
	patients, _ := toy.Patients(t, 60)
	var seen []int
	v, err := CrossValidate(t.Context(), patients, 3, 1, func(_ context.Context, training *dataset.Set) (*model.Model, error) {
		seen = append(seen, len(dense.Members(training.Groups)), training.Len())
		return constant(training, 0)
	})
	testkit.Must(t, err)
	testkit.Equal(t, append(seen, v.Rows, len(v.Folds)), []int{40, 160, 40, 160, 40, 160, 240, 3})
	testkit.Equal(t, v.For, "new groups")

	// Each row's target is its time, and each model answers the last time that it saw.
	times := dense.Float64s(dense.FromInts(tensor.Float64, dense.Indices(40)))
	series := &dataset.Set{X: dense.Of(times, 40, 1), Targets: dense.Of(times, 40), Times: times}
	v, err = CrossValidate(t.Context(), series, 4, 1, func(_ context.Context, training *dataset.Set) (*model.Model, error) {
		return constant(training, slices.Max(training.Times))
	})
	testkit.Must(t, err)
	testkit.Near(t, "the rows, and how far ahead they were", []float64{float64(v.Rows), v.Values["mae"]}, []float64{20, 3}, 1e-12)
	_, err = CrossValidate(t.Context(), nil, 2, 1, nil)
	testkit.Fails(t, err, "the set is nil")
	_, err = CrossValidate(t.Context(), series, 21, 1, nil)
	testkit.Fails(t, err, "Folds is 21", "twice as many distinct times")
}

func TestCrossValidationScoresEachFoldsOwnAnswersAndIntervals(t *testing.T) {
	v, err := CrossValidate(t.Context(), toy.Rings(60, 3, 1), 2, 0, func(ctx context.Context, training *dataset.Set) (*model.Model, error) {
		m, err := constant(training, 1, 0, 0)
		testkit.Must(t, err)
		return m.Decide(ctx, model.Goal{Costs: map[string]float64{"2": 9}}, nil)
	})
	testkit.Must(t, err)
	testkit.Near(t, "the recalls", []float64{v.Classes[0].Values["recall"], v.Classes[2].Values["recall"]}, []float64{0, 1}, 0)

	v, err = CrossValidate(t.Context(), toy.Waves(400, 2, 1), 2, 0, func(ctx context.Context, training *dataset.Set) (*model.Model, error) {
		return tabular.Fit(ctx, training, tabular.Config{})
	})
	testkit.Must(t, err)
	testkit.Near(t, "R² and the coverage", []float64{v.Values["r2"], v.Values["interval_coverage"]}, []float64{1, 0.92}, 0.07)

	_, err = CrossValidate(t.Context(), toy.Rings(60, 3, 1), 2, 0, func(context.Context, *dataset.Set) (*model.Model, error) {
		return constant(toy.Rings(60, 2, 1), 0, 0)
	})
	testkit.Fails(t, err, "fold 1", "its classes")
}
