package main

import (
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

func TestATableGetsTabularUnlessAFlagDescribesAnotherModel(t *testing.T) {
	args := []string{"train", ringsFile(t, 1), "--ignore", "id", "--label", "ring"}
	if r := jsonResults(t, args...); r.Stages[len(r.Stages)-1].Name != "blend" {
		t.Errorf("the stages are %+v", r.Stages)
	}
	if r := jsonResults(t, append(args, "--epochs", "7")...); len(r.Stages) != 2 || r.Stages[0].Epochs != 7 ||
		r.Stages[1].Epochs != 7 {
		t.Errorf("the stages are %+v", r.Stages)
	}
	_, err := command(t, append(args, "--model", "tabular", "--epochs", "7")...)
	testkit.Fails(t, err, "--epochs does not apply")
}

// constant returns a model of one feature that always has these outputs.
func constant(t *testing.T, classes []string, outputs ...float64) *model.Model {
	n := len(outputs)
	layer := &nodes.Dense{Width: n, Weights: dense.Zeros(tensor.Float64, 1, n), Bias: dense.Of(outputs, n)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{1}, Dtype: tensor.Float64, Classes: classes})
	testkit.Must(t, err)
	return m
}

func TestScoresOfClassesArePooledByName(t *testing.T) {
	classes, x := []string{"cat", "dog"}, dense.Zeros(tensor.Float64, 2, 1)
	m := constant(t, classes, math.Log(3), 0)
	var s scores
	testkit.Must(t, s.add(t.Context(), newWatch(m), &dataset.Set{X: x, Labels: []int{0, 1}, Classes: classes}))
	testkit.Must(t, s.add(t.Context(), newWatch(m), &dataset.Set{X: x, Labels: []int{1, 1}, Classes: []string{"dog", "cat"}}))
	fields, recall := s.fields(), s.baseline.Recall()
	got := []float64{fields["test_error"], fields["test_log_loss"], fields["baseline_error"], recall["cat"], recall["dog"]}
	testkit.Near(t, "the scores", got, []float64{0.25, -(3*math.Log(0.75) + math.Log(0.25)) / 4, 0.25, 1, 0}, 1e-12)
	if text := s.text(); !strings.Contains(text, "recall: cat 100.0%, dog 0.0%\nlog loss 0.5623") {
		t.Errorf("it prints %q", text)
	}
}

func TestScoresOfARegressionArePooled(t *testing.T) {
	var s scores
	for _, target := range []float64{1e9 + 1, 1e9 + 7} {
		data := &dataset.Set{X: dense.Zeros(tensor.Float64, 1, 1), Targets: dense.Of([]float64{target}, 1, 1)}
		testkit.Must(t, s.add(t.Context(), newWatch(constant(t, nil, 1e9)), data))
	}
	testkit.Near(t, "the RMSE and the mean's", []float64{s.fields()["test_rmse"], s.fields()["baseline_rmse"]}, []float64{5, 3}, 1e-9)
}
