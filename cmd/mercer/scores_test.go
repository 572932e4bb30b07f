package main

import (
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
)

func TestScoresOfClassesArePooledByName(t *testing.T) {
	classes, cat := []string{"cat", "dog"}, model.Prediction{Class: "cat", Values: []float64{0.75, 0.25}}
	var r results
	r.pool(tallyOf([]model.Prediction{cat, cat}, classes,
		&dataset.Set{Labels: []int{0, 1}, Classes: classes}))
	r.pool(tallyOf([]model.Prediction{cat, cat}, classes,
		&dataset.Set{Labels: []int{1, 1}, Classes: []string{"dog", "cat"}}))
	got := []float64{*r.TestError, *r.TestLogLoss, *r.BaselineError, r.Recall["cat"], r.Recall["dog"]}
	testkit.Near(t, "the scores", got, []float64{0.25, -(3*math.Log(0.75) + math.Log(0.25)) / 4, 0.25, 1, 0}, 1e-12)
	if text := r.text(); !strings.Contains(text, "recall: cat 100.0%, dog 0.0%\nlog loss 0.5623") {
		t.Errorf("it prints %q", text)
	}
}

func TestScoresOfARegressionArePooled(t *testing.T) {
	var r results
	for _, target := range []float64{1e9 + 1, 1e9 + 7} {
		data := &dataset.Set{Targets: dense.Of([]float64{target}, 1, 1)}
		r.pool(tallyOf([]model.Prediction{{Values: []float64{1e9}}}, nil, data))
	}
	testkit.Near(t, "the RMSE and the mean's", []float64{*r.TestRMSE, *r.BaselineRMSE}, []float64{5, 3}, 1e-9)
}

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
