package model

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/extract"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/shapley"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

// FromGraph returns the model that computes a trained graph's output from its input, in inference mode. It copies the weights,
// and the graph is left as it is. Any other variable keeps the value that it has. An op that cannot be saved is an error.
//
// For classes the output is logits, or a softmax or sigmoid of them, and for two classes it may be one column, the second's.
// data gives the classes or targets, the columns and the calibration. It may lack some of the classes. Rows that the graph
// was not trained on calibrate best: on its training rows, a classifier may stay overconfident, and intervals are too narrow.
func FromGraph(ctx context.Context, output, input *gorgonia.Node, data *dataset.Set) (_ *Model, err error) {
	const mostRows = 10000 // that calibrate
	defer func() { err = setting.InCall(err, "model.FromGraph") }()
	if output == nil || input == nil || !dense.IsFloat(output.Dtype()) {
		return nil, errors.New("it takes the graph's output, of float32 or float64, and then its input")
	}
	t, err := task.Of(data)
	if err != nil {
		return nil, err
	}
	g := extract.Graph{Input: input, Output: output, Row: dense.RowShape(data.X)}
	if t.Classes != nil {
		g.Output = term.Logits(output)
	}
	spec := Spec{Shape: g.Row, Dtype: output.Dtype()}
	if spec.Layers, err = g.Layers(); err != nil {
		return nil, err
	}
	some := data.Select(random.Subset(task.Counted(data.Len(), data.Weights), mostRows))
	if t.Classes != nil {
		err = spec.classify(ctx, g, g.Output == output, some)
	}
	if err == nil {
		err = spec.describe(data)
	}
	if err != nil {
		return nil, err
	}
	m, err := own(spec)
	if err == nil && t.Classes == nil {
		if spec.Calibration, err = m.intervals(ctx, some, nil); errors.Is(err, ErrUncalibrated) {
			err = nil
		}
	}
	if err == nil {
		spec.Detector, err = spec.detector(ctx, data, false)
	}
	if err != nil {
		return nil, err
	}
	return own(spec)
}

// describe gives a spec, which has its classes, the data's columns, ranges and background.
func (s *Spec) describe(data *dataset.Set) error {
	if data.Schema != nil {
		if s.Schema = new(*data.Schema); s.Classes != nil {
			s.Schema.Classes, s.Schema.Targets = slices.Clone(s.Classes), 0
		}
	}
	x, err := dense.Stored(data.X)
	if err != nil {
		return err
	}
	s.Background = shapley.Background(data)
	for chunk := range dense.Chunks(x) {
		if err := s.Observe(chunk); err != nil {
			return err
		}
	}
	return nil
}
