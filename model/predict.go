package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// A Prediction is a model's answer for one row.
type Prediction struct {
	Label int    // the index of the likeliest class, or of the one that the model's Decision takes; 0 in regression
	Class string // its name
	// Values holds each class's probability, or each target's predicted value.
	Values []float64
	// Low and High bound each target's interval, and Novelty is as from [Model.Novelty]. They are set only if asked for.
	Low, High []float64
	Novelty   float64 `json:",omitempty"`
	// Outside names the columns in which the row lies outside what training saw, so that Values is a guess: it has
	// a category that training did not, or a number beyond training's range by more than half the range's width.
	// Rows that are no table's have "column 1", "column 2", …, or for images "channel 1", ….
	Outside []string
}

// Extras are what a prediction can hold besides its values. They come from the same pass through the network.
type Extras struct {
	Interval float64 // the level of a regression's Low and High, as for [Model.PredictInterval]; 0 is none
	Novelty  bool
}

// Predict returns a prediction for each row of x, which is as dataset.Set.X. Images of floats may be flattened.
func (m *Model) Predict(ctx context.Context, x *tensor.Dense) ([]Prediction, error) {
	return m.PredictWith(ctx, x, Extras{})
}

// PredictWith is [Model.Predict], with extras.
func (m *Model) PredictWith(ctx context.Context, x *tensor.Dense, extras Extras) ([]Prediction, error) {
	predictions, err := m.predict(ctx, x, extras)
	return predictions, setting.InCall(err, "model.Predict")
}

func (m *Model) predict(ctx context.Context, x *tensor.Dense, extras Extras) (predictions []Prediction, err error) {
	if x != nil && x.Dims() > 1 && x.Shape()[0] == 0 && dense.Size(x.Shape()[1:]) == dense.Size(m.spec.Shape) {
		return []Prediction{}, nil
	}
	switch x, err = dense.Stored(x); {
	case extras.Interval != 0 && m.spec.Classes != nil:
		return nil, errClassifier
	case extras.Novelty && !m.HasNovelty():
		return nil, errors.WithStack(ErrNoNovelty)
	case err != nil:
		return nil, err
	}
	for chunk := range dense.Chunks(x) {
		rows, err := m.spec.rows(chunk)
		if err != nil {
			return nil, err
		}
		scores, distances, err := m.scores(ctx, rows, extras.Novelty)
		if err != nil {
			return nil, err
		}
		some := m.predictions(rows, scores)
		if extras.Novelty {
			m.rank(some, distances)
		}
		if extras.Interval != 0 {
			if err := m.bound(ctx, some, rows, scores, extras.Interval); err != nil {
				return nil, err
			}
		}
		predictions = append(predictions, some...)
	}
	return predictions, nil
}

// predictions decodes in place the scores of x's rows, and returns a prediction for each.
func (m *Model) predictions(x *tensor.Dense, scores *mat.Dense) []Prediction {
	predictions := make([]Prediction, dense.Len(x))
	for i := range predictions {
		p := &predictions[i]
		if p.Values = slices.Clip(scores.RawRowView(i)); m.spec.Classes != nil {
			p.Label = floats.MaxIdx(p.Values) // of the logits, which can differ where the probabilities round alike
		}
	}
	m.decode(scores)
	for i := 0; m.spec.Classes != nil && i < len(predictions); i++ {
		p := &predictions[i]
		if m.spec.Decision != nil {
			p.Label = m.spec.Decision.Answer(p.Values)
		}
		p.Class = m.spec.Classes[p.Label]
	}
	if x.Dtype() == tensor.Float32 {
		markOutside(predictions, m.columns, dense.Matrix[float32](x))
	} else {
		markOutside(predictions, m.columns, dense.Matrix[float64](x))
	}
	return predictions
}

// values returns the Values of each row's prediction.
func (m *Model) values(ctx context.Context, x *tensor.Dense) (*mat.Dense, error) {
	scores, _, err := m.scores(ctx, x, false)
	if err == nil {
		m.decode(scores)
	}
	return scores, err
}

// decode turns scores into probabilities or targets, in place.
func (m *Model) decode(scores *mat.Dense) {
	if raw := scores.RawMatrix(); m.spec.Classes != nil {
		metrics.Softmax(raw.Data, raw.Cols, cmp.Or(m.spec.Temperature, 1))
	} else {
		m.spec.scaling().Decode(raw.Data)
	}
}

// Represent returns what the model's first so many layers make of x. [Stage.Layers] says where each stage ends.
func (m *Model) Represent(ctx context.Context, x *tensor.Dense, layers int) (*tensor.Dense, error) {
	if layers < 0 || layers > len(m.spec.Layers) {
		return nil, errors.Errorf("model.Represent: asked for %d layers of %d", layers, len(m.spec.Layers))
	}
	x, err := m.spec.rows(x)
	if err == nil {
		x, err = through(ctx, m.spec.Layers[:layers], x)
	}
	return x, setting.InCall(err, "model.Represent")
}

// rows checks x, and returns it in the model's shape and precision.
func (s *Spec) rows(x *tensor.Dense) (*tensor.Dense, error) {
	x, err := dense.Stored(x)
	if err != nil {
		return nil, err
	}
	size, dtype := dense.Size(s.Shape), cmp.Or(s.Dtype, tensor.Float32)
	if x.Dims() < 2 || dense.RowSize(x) != size || len(s.Shape) == 0 ||
		x.Dims() > 2 && len(s.Shape) > 1 && !slices.Equal(x.Shape()[1:], s.Shape) {
		return nil, errors.Errorf("x has shape %v, but the model takes rows of shape %v",
			x.Shape(), tensor.Shape(s.Shape))
	}
	x = dense.As(dtype, x)
	if at := dense.FirstNonFinite(x); at >= 0 {
		return nil, errors.Errorf("row %d, column %d of x is NaN or too large for %v", at/size+1, at%size+1, dtype)
	}
	if !slices.Equal(x.Shape()[1:], s.Shape) {
		x = dense.Over(dtype, x.Raw, dense.Batch(dense.Len(x), s.Shape)...)
	}
	return x, nil
}

// through returns what some layers make of x.
func through(ctx context.Context, layers []nodes.Layer, x *tensor.Dense) (*tensor.Dense, error) {
	network, err := forward.Frozen(layers, x.Dtype(), dense.RowShape(x))
	if err != nil {
		return nil, err
	}
	return run(ctx, network, x)
}

func run(ctx context.Context, network *forward.Network, x *tensor.Dense) (*tensor.Dense, error) {
	out := dense.Zeros(x.Dtype(), dense.Batch(dense.Len(x), network.Shape())...)
	if err := network.Run(ctx, out.Raw, x.Raw); err != nil {
		return nil, err
	}
	if at := dense.FirstNonFinite(out); at >= 0 {
		return nil, errors.Errorf("the network overflows on row %d, which lies far outside the training data",
			at/dense.RowSize(out)+1)
	}
	return out, nil
}
