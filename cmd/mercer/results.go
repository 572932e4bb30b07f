package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

// results are what train and eval print.
type results struct {
	TrainSeconds float64            `json:"train_seconds,omitempty"`
	Interrupted  bool               `json:"interrupted,omitempty"`
	Centers      int                `json:"centers,omitempty"`
	Stages       []stageResult      `json:"stages,omitempty"`
	Ranking      ranking            `json:"ranking,omitzero"`
	Recall       map[string]float64 `json:"recall,omitempty"`

	Validations []model.Validation `json:"validations,omitempty"`
	Group       string             `json:"group,omitempty"`
	Time        string             `json:"time,omitempty"`
	Targets     []targetResult     `json:"targets,omitempty"`

	test scores
}

// A targetResult is the scores of one of several targets.
type targetResult struct {
	Name       string   `json:"name"`
	Validation *float64 `json:"validation_rmse,omitempty"`
	Test       *float64 `json:"test_rmse,omitempty"`
}

type stageResult struct {
	Name      string   `json:"name"`
	Epochs    int      `json:"epochs"`
	Seconds   float64  `json:"seconds"`
	Validated bool     `json:"validated"`
	Loss      float64  `json:"loss"`
	Alignment *float64 `json:"alignment,omitempty"`
	Error     *float64 `json:"error,omitempty"`
	RMSE      *float64 `json:"rmse,omitempty"`

	score string // whichever of those three is set, as text
}

func (r *results) describe(m *model.Model) {
	r.Validations, r.Group, r.Time = m.Validations(), m.Schema().Group, m.Schema().Time
	for layer := range nodes.Walk(m.Spec().Layers...) {
		if count := nodes.Describe(layer).Ints["count"]; count != nil {
			r.Centers += *count
		}
	}
	for _, stage := range m.Stages() {
		s := stageResult{Name: stage.Name, Epochs: len(stage.Curve), Seconds: stage.Duration.Seconds(), Validated: stage.Validated, Loss: stage.Loss}
		switch {
		case stage.Kernel != nil:
			s.Alignment, s.score = &stage.Alignment, fmt.Sprintf("alignment %.4f", stage.Alignment)
		case m.Classes() != nil:
			s.Error, s.score = &stage.Error, fmt.Sprintf("error %.2f%%", 100*stage.Error)
		default:
			s.RMSE, s.score = &stage.Error, fmt.Sprintf("RMSE %.5g", stage.Error)
		}
		r.Stages = append(r.Stages, s)
	}
}

// scoreTargets gives each of several targets its own scores.
func (r *results) scoreTargets(names []string) {
	for j := 0; len(names) > 1 && j < len(names); j++ {
		target := targetResult{Name: names[j]}
		if len(r.Validations) > 0 {
			target.Validation = &r.Validations[0].TargetRMSE[j]
		}
		if r.test.rows > 0 {
			target.Test = new(r.test.targets.Of(j))
		}
		r.Targets = append(r.Targets, target)
	}
}

func expectation(v model.Validation) string {
	score := fmt.Sprintf("error %.2f%%, log loss %.4f", 100*v.Scores[metrics.Error.Key], v.Scores[metrics.LogLoss.Key])
	if rmse, regression := v.Scores[metrics.RMSE.Key]; regression {
		score = fmt.Sprintf("RMSE %.5g", rmse)
	}
	return fmt.Sprintf("expect %s on %s, found by %s\n", score, v.For, v.Method)
}

func (t targetResult) text() string {
	var scores []string
	if t.Validation != nil {
		scores = append(scores, fmt.Sprintf("expected RMSE %.5g", *t.Validation))
	}
	if t.Test != nil {
		scores = append(scores, fmt.Sprintf("test RMSE %.5g", *t.Test))
	}
	if scores == nil {
		return ""
	}
	return fmt.Sprintf("%q: %s\n", t.Name, strings.Join(scores, ", "))
}

func (r *results) print(w io.Writer, m *model.Model, asJSON bool) error {
	r.scoreTargets(m.Schema().LabelNames())
	if asJSON {
		return r.printJSON(w)
	}
	var text strings.Builder
	width := 12
	for _, s := range r.Stages {
		width = max(width, len(s.Name))
	}
	for _, s := range r.Stages {
		rows := "training"
		if s.Validated {
			rows = "validation"
		}
		fmt.Fprintf(&text, "%-*s %3d epochs %6.1f s   %s loss %.4f, %s\n", width, s.Name, s.Epochs, s.Seconds, rows, s.Loss, s.score)
	}
	if r.Centers > 0 {
		fmt.Fprintf(&text, "trained in %.1f s, with %d centres\n", r.TrainSeconds, r.Centers)
	} else if r.Stages != nil {
		fmt.Fprintf(&text, "trained in %.1f s\n", r.TrainSeconds)
	}
	for _, v := range r.Validations {
		text.WriteString(expectation(v))
	}
	for _, target := range r.Targets {
		text.WriteString(target.text())
	}
	text.WriteString(r.test.text())
	_, err := io.WriteString(w, text.String())
	return errors.WithStack(err)
}

// printJSON prints one object, which has a field for each test and validation score beside the others.
func (r *results) printJSON(w io.Writer) error {
	r.Recall = r.test.baseline.Recall()
	fields := map[string]json.RawMessage{}
	own, ownErr := json.Marshal(r)
	scores := r.test.fields()
	for _, v := range r.Validations[:min(1, len(r.Validations))] {
		for key, value := range v.Scores {
			scores["validation_"+key] = value
		}
	}
	test, testErr := json.Marshal(scores)
	if err := cmp.Or(ownErr, testErr, json.Unmarshal(test, &fields), json.Unmarshal(own, &fields)); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(json.NewEncoder(w).Encode(fields))
}
