package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/model"
)

// newModel returns a model that knows where the training rows lay and, if it is a regression that was validated,
// by how much it misses. earlier is the model that it goes on from, if any.
func (s *Stack) newModel(ctx context.Context, spec model.Spec, earlier *model.Spec) (_ *model.Model, err error) {
	if earlier != nil {
		spec.Ranges = earlier.Ranges
	}
	// If it is not known what the earlier training saw, these rows alone would make too much seem new.
	if earlier == nil || earlier.Ranges != nil {
		if err := s.observe(ctx, &spec); err != nil {
			return nil, err
		}
	}
	if spec.Detector, err = s.detector(ctx, spec); err != nil {
		return nil, err
	}
	if spec.Detector == nil && earlier != nil {
		spec.Detector = earlier.Detector
	}
	m, err := model.New(spec)
	if err != nil || spec.Classes != nil || len(s.trainer.Validation) == 0 {
		return m, err
	}
	switch part, err := s.intervals(ctx, m); {
	case errors.Is(err, model.ErrUncalibrated):
		return m, nil
	case err != nil:
		return nil, err
	default:
		spec.Calibration = conformal.Of(part)
		return model.New(spec)
	}
}

func (s *Stack) detector(ctx context.Context, spec model.Spec) (*model.Detector, error) {
	const fewestHeld = 50
	data := s.trainer.Data
	network := novelty.Network{Layers: spec.Layers, Shape: spec.Shape, Dtype: spec.Dtype, Schema: spec.Schema, InputOnly: len(data.Validation) < fewestHeld}
	return novelty.Fit(ctx, network, novelty.Sample{Subset: data.Subset, Training: data.Training, Held: data.Validation})
}

func (s *Stack) intervals(ctx context.Context, m *model.Model) (*conformal.Part, error) {
	const mostRows = 5000
	data := s.trainer.Data
	rows := data.Validation[:min(len(data.Validation), mostRows)]
	held, err := data.Subset(ctx, rows)
	if err != nil {
		return nil, err
	}
	predictions, err := m.Predict(ctx, held.X)
	if err != nil {
		return nil, err
	}
	sample := conformal.SampleOf(held, data.Select(rows), data.Scaling)
	for _, p := range predictions {
		sample.Predicted = append(sample.Predicted, p.Values...)
	}
	return conformal.Fit(ctx, sample)
}

// observe widens a spec's ranges to take in the training rows.
func (s *Stack) observe(ctx context.Context, spec *model.Spec) error {
	const chunkBytes = 1 << 20
	input := s.trainer.Input
	for some := range slices.Chunk(s.trainer.Training, max(1, chunkBytes/input.RowBytes())) {
		x, err := input.Gather(ctx, some)
		if err == nil {
			err = spec.Observe(x)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
