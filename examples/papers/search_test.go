package main

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/plan/machines"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

func TestTheSearchClimbsToTheBestRate(t *testing.T) {
	fit := func(context.Context, *dataset.Set, float64, layerwise.Options) (*model.Model, error) { return nil, nil }
	for _, c := range []struct {
		best, divergesAbove float64
		want                []string
	}{
		{9, 100, []string{"a, rate 1", "a, rate 3", "a, rate 9", "a, rate 27", "b, rate 9"}},
		{1, 100, []string{"a, rate 1", "a, rate 3", "a, rate 0.33", "b, rate 1"}},
		{1, 0.2, []string{"a, rate 1", "a, rate 3", "a, rate 0.33", "a, rate 0.11", "a, rate 0.037", "b, rate 0.11"}},
	} {
		s := search{validate: func(tried candidate) (validated, error) {
			if tried.rate > c.divergesAbove {
				return validated{}, train.ErrDiverged
			}
			return validated{candidate: tried, wrong: math.Abs(math.Log(tried.rate / c.best))}, nil
		}}
		testkit.Must(t, s.choose([]candidate{{"a", 1, fit}, {"b", 1, fit}}))
		var got []string
		for _, a := range s.tried {
			got = append(got, a.Setting)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("tried %q, not %q", got, c.want)
		}
	}
}

// A loss against smoothed labels cannot fall below their entropy, and on easy data it ends not far above.
func TestEveryDenseNetworkHasItsLabelsSmoothed(t *testing.T) {
	r, data, k := regimen{600}, toy.Rings(600, 2, 1), kernel.Relative{Kernel: kernel.Gaussian{Sigma: 0.3}}
	entropy := -(1-smoothing/2)*math.Log(1-smoothing/2) - smoothing/2*math.Log(smoothing/2)
	machine := func(method layerwise.Method) candidate {
		return r.kMLP("", k, kMLP{form: machines.Fast, method: method, depth: 1, centers: 50, upperCenters: 20})
	}
	for name, c := range map[string]candidate{
		"ReLU": r.rectified(2, 32)[0], "SKN": r.stacked("", skn.Config{Centers: 50}), "single layer": r.single("", k, 50),
		"greedy": machine(layerwise.Greedy), "backpropagation": machine(layerwise.Backprop),
	} {
		m, err := c.fit(t.Context(), data, c.rate, layerwise.Options{Holdout: -1})
		testkit.Must(t, err)
		curve := m.Stages()[len(m.Stages())-1].Curve
		if loss := curve[len(curve)-1].Loss; loss < entropy || loss > entropy+0.06 {
			t.Errorf("%s ends at a loss of %.3f, and the labels' entropy is %.3f", name, loss, entropy)
		}
	}
}
