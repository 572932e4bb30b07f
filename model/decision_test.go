package model_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular"
	"gorgonia.org/tensor"
)

// rare has a class of a tenth, which lies a little apart.
func rare(t *testing.T) (train, test *dataset.Set) {
	return toy.Tables(t, "x,y,status", 1500, 5500, func(i int, rng *rand.Rand) string {
		if i%10 == 0 {
			return fmt.Sprintf("%.4f,%.4f,fraud", 1.2+rng.NormFloat64(), rng.NormFloat64())
		}
		return fmt.Sprintf("%.4f,%.4f,ok", rng.NormFloat64(), rng.NormFloat64())
	})
}

func TestAGoalMovesTheAnswersOfEveryModelAndNotItsProbabilities(t *testing.T) {
	train, test := rare(t)
	balanced, err := model.Balanced(train)
	testkit.Must(t, err)
	testkit.Near(t, "the costs", []float64{balanced.Costs["fraud"], balanced.Costs["ok"]}, []float64{5, 5.0 / 9}, 1e-12)
	for name, fit := range map[string]func() (*model.Model, error){
		"tabular":  func() (*model.Model, error) { return tabular.Fit(t.Context(), train, tabular.Config{}) },
		"by folds": func() (*model.Model, error) { return kmlp.Fit(t.Context(), train, kmlp.Config{Depth: kmlp.NoHidden}) },
		"held out": func() (*model.Model, error) {
			return kmlp.Fit(t.Context(), train, kmlp.Config{Depth: kmlp.NoHidden, Options: layerwise.Options{Holdout: 500}})
		},
	} {
		plain, err := fit()
		testkit.Must(t, err)
		for want, goal := range map[float64]model.Goal{0.72: balanced, 0.9: {Recall: 0.9}} {
			m, err := plain.Decide(t.Context(), goal, nil)
			testkit.Must(t, err)
			testkit.Equal(t, toy.Values(t, m, test), toy.Values(t, plain, test))
			file, err := m.Bytes()
			testkit.Must(t, err)
			m, err = model.Parse(file)
			testkit.Must(t, err)
			s, err := m.Score(t.Context(), test)
			testkit.Must(t, err)
			testkit.Near(t, name+": the recall on new rows, and the one to expect",
				[]float64{s.Values["recall"], m.Validations()[0].Values["recall"]}, []float64{want, want}, 0.13)
			predictions, err := m.Predict(t.Context(), test.X)
			testkit.Must(t, err)
			for _, p := range predictions {
				if (p.Class == "fraud") != (p.Values[0] > m.Decision().Thresholds[0]) {
					t.Fatalf("%s: %+v under %+v", name, p, m.Decision())
				}
			}
		}
	}
}

func TestASavedModelNeedsRowsForARecall(t *testing.T) {
	train, test := rare(t)
	m, err := tabular.Fit(t.Context(), train, tabular.Config{})
	testkit.Must(t, err)
	file, err := m.Bytes()
	testkit.Must(t, err)
	m, err = model.Parse(file)
	testkit.Must(t, err)
	_, err = m.Decide(t.Context(), model.Goal{Recall: 0.9}, nil)
	testkit.Fails(t, err, "needs validation rows")
	m, err = m.Decide(t.Context(), model.Goal{Recall: 0.9}, test)
	testkit.Must(t, err)
	v := m.Validations()
	testkit.Near(t, "the validations, and their rows and recall", []float64{float64(len(v)), float64(v[0].Rows), v[0].Values["recall"]}, []float64{2, 4000, 0.905}, 0.005)
	testkit.Equal(t, slices.Sorted(maps.Keys(v[1].Values)), []string{"auc", "average_precision", "log_loss"})
	testkit.Near(t, "the error", []float64{toy.Error(t, m, test)}, []float64{v[0].Values["error"]}, 1e-12)

	spec := m.Spec()
	spec.Decision.Thresholds[0] = 0
	_, err = model.New(spec)
	testkit.Fails(t, err, "positive threshold")
}

func TestAnErrorThatOverflowsIsNotTakenForNone(t *testing.T) {
	layer := &nodes.Dense{Width: 1, Weights: dense.Of([]float64{1}, 1, 1), Bias: dense.Of([]float64{0}, 1)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{1}, Dtype: tensor.Float64})
	testkit.Must(t, err)
	testkit.Equal(t, toy.Error(t, m, &dataset.Set{X: dense.Of([]float64{0, 0}, 2, 1), Targets: dense.Of([]float64{0, 1e200}, 2)}), math.Inf(1))
}
