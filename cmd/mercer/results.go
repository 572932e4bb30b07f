package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pkg/errors"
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

	test scores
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

func (r *results) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return r.printJSON(w)
	}
	var text strings.Builder
	for _, s := range r.Stages {
		rows := "training"
		if s.Validated {
			rows = "validation"
		}
		fmt.Fprintf(&text, "%-12s %3d epochs %6.1f s   %s loss %.4f, %s\n", s.Name, s.Epochs, s.Seconds, rows, s.Loss, s.score)
	}
	if r.Centers > 0 {
		fmt.Fprintf(&text, "trained in %.1f s, with %d centres\n", r.TrainSeconds, r.Centers)
	} else if r.Stages != nil {
		fmt.Fprintf(&text, "trained in %.1f s\n", r.TrainSeconds)
	}
	text.WriteString(r.test.text())
	_, err := io.WriteString(w, text.String())
	return errors.WithStack(err)
}

// printJSON prints one object, which has a field for each test score beside the others.
func (r *results) printJSON(w io.Writer) error {
	r.Recall = r.test.baseline.Recall()
	fields := map[string]json.RawMessage{}
	own, ownErr := json.Marshal(r)
	test, testErr := json.Marshal(r.test.fields())
	if err := cmp.Or(ownErr, testErr, json.Unmarshal(test, &fields), json.Unmarshal(own, &fields)); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(json.NewEncoder(w).Encode(fields))
}
