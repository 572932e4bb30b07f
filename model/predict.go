package model

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/forward"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// A Prediction is a model's answer for one row.
type Prediction struct {
	Label int    // the index of the likeliest class; 0 in regression
	Class string // its name
	// Values holds each class's probability, or each target's predicted value.
	Values []float64
}

// Predict returns a prediction for each row of x, which may be float32 or float64. Images may be flattened.
func (m *Model) Predict(ctx context.Context, x *tensor.Dense) ([]Prediction, error) {
	out, err := m.run(ctx, m.network, x)
	if err != nil {
		return nil, errors.Wrap(err, "model.Predict")
	}
	predictions := make([]Prediction, 0, dense.Len(out))
	for values := range slices.Chunk(dense.Float64s(out), dense.RowSize(out)) {
		predictions = append(predictions, m.interpret(values))
	}
	return predictions, nil
}

func (m *Model) interpret(values []float64) Prediction {
	if m.spec.Classes == nil {
		for j, scale := range m.spec.TargetScale {
			values[j] = values[j]*scale + m.spec.TargetMean[j]
		}
		return Prediction{Values: values}
	}
	label := floats.MaxIdx(values)
	floats.Scale(1/cmp.Or(m.spec.Temperature, 1), values)
	logTotal := compute.LogSumExp(values)
	for j, score := range values {
		values[j] = math.Exp(score - logTotal)
	}
	return Prediction{Label: label, Class: m.spec.Classes[label], Values: values}
}

// Represent returns what the model's first so many layers make of x. [Stage.Layers] says where each stage ends.
func (m *Model) Represent(ctx context.Context, x *tensor.Dense, layers int) (*tensor.Dense, error) {
	if layers < 0 || layers > len(m.spec.Layers) {
		return nil, errors.Errorf("model.Represent: asked for %d layers of %d", layers, len(m.spec.Layers))
	}
	network, err := forward.Frozen(m.spec.Layers[:layers], m.spec.Dtype, m.spec.Shape)
	if err == nil {
		x, err = m.run(ctx, network, x)
	}
	return x, errors.Wrap(err, "model.Represent")
}

func (m *Model) run(ctx context.Context, network *forward.Network, x *tensor.Dense) (*tensor.Dense, error) {
	x, err := dense.Contiguous(x)
	if err != nil {
		return nil, err
	}
	size := dense.Size(m.spec.Shape)
	if x.Dims() < 2 || dense.RowSize(x) != size || x.Dims() > 2 && len(m.spec.Shape) > 1 && !slices.Equal(x.Shape()[1:], m.spec.Shape) {
		return nil, errors.Errorf("x has shape %v, but the model takes rows of shape %v", x.Shape(), tensor.Shape(m.spec.Shape))
	}
	x = dense.As(m.spec.Dtype, x)
	if at := dense.FirstNonFinite(x); at >= 0 {
		return nil, errors.Errorf("row %d, column %d of x is NaN or too large for %v", at/size+1, at%size+1, m.spec.Dtype)
	}
	out := dense.Zeros(m.spec.Dtype, dense.Batch(dense.Len(x), network.Shape())...)
	if err := network.Run(ctx, out.Raw, x.Raw); err != nil {
		return nil, err
	}
	if at := dense.FirstNonFinite(out); at >= 0 {
		return nil, errors.Errorf("the network overflows on row %d, which lies far outside the training data", at/dense.RowSize(out)+1)
	}
	return out, nil
}

// Evaluate returns the fraction of data's rows that are misclassified, or for regression the root-mean-square error.
// Classes are matched by name, so one that the model never saw counts as an error.
func (m *Model) Evaluate(ctx context.Context, data *dataset.Set) (float64, error) {
	if data == nil {
		return 0, errors.New("model.Evaluate: the data is nil")
	}
	predictions, err := m.Predict(ctx, data.X)
	if err != nil {
		return 0, err
	}
	if m.spec.Classes == nil {
		return rootMeanSquare(predictions, data.Targets)
	}
	if len(data.Labels) != len(predictions) {
		return 0, errors.Errorf("model.Evaluate: the data has %d labels for its %d rows", len(data.Labels), len(predictions))
	}
	names, wrong := data.Classes, 0
	if len(names) == 0 {
		names = m.spec.Classes
	}
	for i, label := range data.Labels {
		if label < 0 || label >= len(names) || names[label] != predictions[i].Class {
			wrong++
		}
	}
	return float64(wrong) / float64(len(predictions)), nil
}

func rootMeanSquare(predictions []Prediction, targets *tensor.Dense) (float64, error) {
	targets, err := dense.Contiguous(targets)
	if err != nil {
		return 0, errors.Wrap(err, "model.Evaluate: the data's targets")
	}
	want, outputs := dense.Float64s(targets), len(predictions[0].Values)
	if len(want) != len(predictions)*outputs || dense.FirstNonFinite(targets) >= 0 {
		return 0, errors.Errorf("model.Evaluate: the targets, of shape %v, must be finite and %d to each of %d rows", targets.Shape(), outputs, len(predictions))
	}
	var squares float64
	for i, p := range predictions {
		squares += math.Pow(floats.Distance(p.Values, want[i*outputs:][:outputs], 2), 2)
	}
	return math.Sqrt(squares / float64(len(want))), nil
}
