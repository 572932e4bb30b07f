package model

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// Strange is the novelty above which a row counts as strange. About 5% of ordinary rows do.
const Strange = 0.95

// ErrNoNovelty is the cause of an error when a model is asked for a novelty that it cannot give.
var ErrNoNovelty = errors.Errorf("the model cannot tell a strange row: it comes from an earlier version, from model.New, "+
	"or from fewer than %d distinct rows. Train it again, or give ordinary rows to Model.Calibrate", novelty.FewestRows)

// A Detector is what a model knows of where ordinary rows lie. Training and [Model.Calibrate] make one.
type Detector = novelty.Detector

// Novelty returns, for each row of x, the share of ordinary rows that are less strange: about 5% of ordinary rows score
// over 0.95. It runs the network, so to predict too, use [Model.PredictWith].
func (m *Model) Novelty(ctx context.Context, x *tensor.Dense) ([]float64, error) {
	predictions, err := m.predict(ctx, x, Extras{Novelty: true})
	if err != nil {
		return nil, setting.InCall(err, "model.Novelty")
	}
	novelties := make([]float64, len(predictions))
	for i, p := range predictions {
		novelties[i] = p.Novelty
	}
	return novelties, nil
}

// HasNovelty reports whether the model can tell a strange row.
func (m *Model) HasNovelty() bool { return m.spec.Detector != nil }

// detector fits one to a valid set. It is nil if there are too few rows.
func (s *Spec) detector(ctx context.Context, data *dataset.Set, inputOnly bool) (*Detector, error) {
	if _, err := s.rows(data.Select([]int{0}).X); err != nil {
		return nil, err
	}
	network := s.network()
	network.InputOnly = inputOnly
	return novelty.Fit(ctx, network, novelty.SampleOf(data))
}

func (s *Spec) network() novelty.Network {
	return novelty.Network{Layers: s.Layers, Shape: s.Shape, Dtype: cmp.Or(s.Dtype, tensor.Float32), Schema: s.Schema}
}

// rank sets each prediction's novelty.
func (m *Model) rank(predictions []Prediction, distances *mat.Dense) {
	const cost = 8000 // of a row, in multiply-adds
	parallel.Spans(len(predictions), cost, func(from, to int) {
		for i := from; i < to; i++ {
			predictions[i].Novelty = m.spec.Detector.Novelty(distances.RawRowView(i))
		}
	})
}
