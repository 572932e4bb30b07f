package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/summary"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

// results are what train, threshold and eval print.
type results struct {
	TrainSeconds float64       `json:"train_seconds,omitempty"`
	Interrupted  bool          `json:"interrupted,omitempty"`
	Centers      int           `json:"centers,omitempty"`
	Stages       []stageResult `json:"stages,omitempty"`
	Ranking      ranking       `json:"ranking,omitzero"`
	Group        string        `json:"group,omitempty"`
	Time         string        `json:"time,omitempty"`

	Decision    *model.Decision    `json:"decision,omitempty"`
	Validations []model.Validation `json:"validations,omitempty"`
	Test        model.Scores       `json:"test,omitzero"`
	Verdict     summary.Verdict    `json:"verdict,omitzero"`

	// These repeat parts of the above, by name.
	Precision map[string]float64 `json:"precision,omitempty"`
	Recall    map[string]float64 `json:"recall,omitempty"`
	F1        map[string]float64 `json:"f1,omitempty"`
	Targets   []targetResult     `json:"targets,omitempty"`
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
			s.Alignment = &stage.Alignment
		case m.Classes() != nil:
			s.Error = &stage.Error
		default:
			s.RMSE = &stage.Error
		}
		r.Stages = append(r.Stages, s)
	}
}

// print judges the model by the test rows, or else by its first validation.
func (r *results) print(w io.Writer, m *model.Model, asJSON bool) error {
	judged := r.Test
	if r.Decision = m.Decision(); judged.Rows > 0 {
		r.Verdict = summary.JudgeTest(m, judged)
	} else if len(r.Validations) > 0 {
		judged = r.Validations[0].Scores
		r.Verdict = summary.JudgeValidation(m, r.Validations[0])
	}
	if r.Verdict.Grade == summary.Good && m.Classes() == nil && m.Schema().Time != "" {
		r.Verdict.Reasons = append(r.Verdict.Reasons, "For a forecast the mean is a weak baseline: mercer report also tries repeating the first date.")
	}
	if asJSON {
		return r.printJSON(w, m.Schema().LabelNames())
	}
	_, err := io.WriteString(w, r.text(m, judged))
	return errors.WithStack(err)
}

// text ends, if there are test rows, with the line that scripts read: the error or RMSE, and the rows.
func (r *results) text(m *model.Model, judged model.Scores) string {
	lines := []string{r.training(m), summary.Threshold(m)}
	for _, v := range r.Validations {
		lines = append(lines, "Expect "+summary.Expectation(m, v)+".")
	}
	paragraphs := []string{strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")}
	if judged.Rows == 0 {
		return paragraphs[0] + "\nNo rows were set aside, so it is not known how good the model is: --folds 5 or --test DATA would tell.\n"
	}
	for i, table := range summary.Tables(m, judged) {
		if i == 0 && r.Test.Rows > 0 {
			table[0][0] = fmt.Sprint("test rows: ", judged.Rows)
		} else if i == 0 {
			table[0][0] = fmt.Sprint("validation rows: ", judged.Rows)
		}
		paragraphs = append(paragraphs, aligned(table))
	}
	paragraphs = append(paragraphs, r.Verdict.Headline+".\n  "+strings.Join(r.Verdict.Reasons, "\n  "))
	if main := metrics.Main(r.Test); r.Test.Rows > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("test %s %s on %d rows", main.Name, main.Format(r.Test.Values[main.Key]), r.Test.Rows))
	}
	return strings.TrimLeft(strings.Join(paragraphs, "\n\n"), "\n") + "\n"
}

// training says what was trained. Each stage's own figures are in the JSON, and in the report.
func (r *results) training(m *model.Model) string {
	var stages []string
	for _, s := range r.Stages {
		stages = append(stages, fmt.Sprintf("%s in %.1f s", s.Name, s.Seconds))
		if s.Epochs > 1 {
			stages[len(stages)-1] += fmt.Sprintf(" (%d epochs)", s.Epochs)
		}
	}
	switch {
	case stages == nil:
		return ""
	case summary.IsBlend(m):
		return fmt.Sprintf("Trained the table model in %.1f s.", r.TrainSeconds)
	}
	return fmt.Sprintf("Trained in %.1f s: %s.", r.TrainSeconds, strings.Join(stages, ", "))
}

// printJSON prints one object, which also has a field for each test score, its baseline, and each of the first validation's.
func (r *results) printJSON(w io.Writer, labelNames []string) error {
	scores, expected := map[string]float64{}, model.Scores{}
	if len(r.Validations) > 0 {
		expected = r.Validations[0].Scores
	}
	for prefix, s := range map[string]model.Scores{"test_": r.Test, "validation_": expected} {
		for key, value := range s.Values {
			scores[prefix+key], scores[prefix+"rows"] = value, float64(s.Rows)
		}
		for key, ends := range s.Confidence {
			scores[prefix+key+"_low"], scores[prefix+key+"_high"] = ends[0], ends[1]
		}
	}
	for key, value := range r.Test.Baselines {
		scores["baseline_"+key] = value
	}
	r.byName(expected, labelNames)
	fields := map[string]json.RawMessage{}
	own, ownErr := json.Marshal(r)
	flat, flatErr := json.Marshal(scores)
	if err := cmp.Or(ownErr, flatErr, json.Unmarshal(flat, &fields), json.Unmarshal(own, &fields)); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(json.NewEncoder(w).Encode(fields))
}

func (r *results) byName(expected model.Scores, labelNames []string) {
	r.Precision, r.Recall, r.F1 = map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, c := range r.Test.Classes {
		if c.Rows > 0 {
			r.Precision[c.Class], r.Recall[c.Class], r.F1[c.Class] = c.Values[metrics.Precision.Key], c.Values[metrics.Recall.Key], c.Values[metrics.F1.Key]
		}
	}
	rmse := func(s model.Scores, target int) *float64 {
		if s.Targets == nil {
			return nil
		}
		return new(s.Targets[target].Values[metrics.RMSE.Key])
	}
	for j := 0; len(labelNames) > 1 && j < len(labelNames); j++ {
		r.Targets = append(r.Targets, targetResult{labelNames[j], rmse(expected, j), rmse(r.Test, j)})
	}
}
