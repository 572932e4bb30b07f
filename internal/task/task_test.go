package task

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

func set(classes []string, labels ...int) *dataset.Set {
	return &dataset.Set{X: dense.Zeros(tensor.Float32, len(labels), 1), Labels: labels, Classes: classes}
}

func TestClassesAreMatchedByName(t *testing.T) {
	known := []string{"cat", "dog"}
	matched, err := For(set([]string{"emu", "dog", "cat"}, 1, 2, 0, 0), known, 0)
	testkit.Must(t, err)
	if !slices.Equal(matched.Labels, []int{1, 0, 2, 2}) || matched.Outputs != 2 || len(known) != 2 {
		t.Errorf("got %+v", matched)
	}
	testkit.Fails(t, matched.CheckKnown(), `row 3 has the class "emu"`)

	// Unnamed labels are the model's own, and one class is enough to score.
	matched, err = For(set(nil, 1, 1), known, 0)
	if testkit.Must(t, cmp.Or(err, matched.CheckKnown())); !slices.Equal(matched.Labels, []int{1, 1}) {
		t.Errorf("got %+v", matched)
	}
	matched, err = For(set(nil, 1, 2), []string{"1", "2"}, 0)
	if testkit.Must(t, err); !slices.Equal(matched.Labels, []int{0, 1}) {
		t.Errorf("got %+v", matched)
	}
}

func TestWeightsOfAnySizeAreNormalised(t *testing.T) {
	for _, unit := range []float64{1, 5e307, 1e-310} {
		got := Task{Weights: []float64{unit, 0, 3 * unit}}.Normalized().Weights
		testkit.Near(t, "the weights", got, []float64{0.5, 0, 1.5}, 1e-12)
	}
}

func TestScalingIsWeightedAndIsUndone(t *testing.T) {
	task := Task{Outputs: 2, Targets: []float64{0, 7, 4, 7}, Weights: []float64{3, 1}}
	s := task.Scaling()
	testkit.Near(t, "the scaling", slices.Concat(s.Mean, s.Scale), []float64{1, 7, math.Sqrt(3), 1}, 1e-12)
	testkit.Near(t, "the targets", s.Decode(task.Encode(s)), task.Targets, 1e-12)
}
