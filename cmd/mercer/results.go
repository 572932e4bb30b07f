package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

// results are what train and eval print.
type results struct {
	testScores
	TrainSeconds float64       `json:"train_seconds,omitempty"`
	Interrupted  bool          `json:"interrupted,omitempty"`
	Centers      int           `json:"centers,omitempty"`
	Stages       []stageResult `json:"stages,omitempty"`
	Ranking      ranking       `json:"ranking,omitzero"`

	tally tally // of the test rows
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

// score does nothing without test data.
func (r *results) score(ctx context.Context, m *model.Model, test *dataset.Set) error {
	if test == nil {
		return nil
	}
	predictions, err := m.Predict(ctx, test.X)
	if err != nil {
		return err
	}
	r.pool(tallyOf(predictions, m.Classes(), test))
	return nil
}

// pool makes the test figures those of r's rows and part's together.
func (r *results) pool(part tally) {
	r.tally.add(part)
	r.testScores = r.tally.scores()
}

func figure(alignment, fraction, rmse *float64) string {
	switch {
	case alignment != nil:
		return fmt.Sprintf("alignment %.4f", *alignment)
	case fraction != nil:
		return fmt.Sprintf("error %.2f%%", 100**fraction)
	}
	return fmt.Sprintf("RMSE %.5g", *rmse)
}

func (r *results) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return errors.WithStack(json.NewEncoder(w).Encode(r))
	}
	var text strings.Builder
	for _, s := range r.Stages {
		rows := "training"
		if s.Validated {
			rows = "validation"
		}
		fmt.Fprintf(&text, "%-12s %3d epochs %6.1f s   %s loss %.4f, %s\n", s.Name, s.Epochs, s.Seconds, rows, s.Loss, figure(s.Alignment, s.Error, s.RMSE))
	}
	if r.Centers > 0 {
		fmt.Fprintf(&text, "trained in %.1f s, with %d centres\n", r.TrainSeconds, r.Centers)
	} else if r.Stages != nil {
		fmt.Fprintf(&text, "trained in %.1f s\n", r.TrainSeconds)
	}
	text.WriteString(r.text())
	_, err := io.WriteString(w, text.String())
	return errors.WithStack(err)
}
