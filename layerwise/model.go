package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/shapley"
	"github.com/mercer/mercer/model"
)

// newModel returns a model that knows where the training rows lay and, if it is a regression that was validated,
// by how much it misses. earlier is the model that it goes on from, if any.
func (s *Stack) newModel(ctx context.Context, spec model.Spec, earlier *model.Spec) (_ *model.Model, err error) {
	const mostCalibrationRows = 5000
	if earlier != nil {
		spec.Ranges = earlier.Ranges
	}
	// If it is not known what the earlier training saw, these rows alone would make too much seem new.
	if earlier == nil || earlier.Ranges != nil {
		if err := s.observe(ctx, &spec); err != nil {
			return nil, err
		}
	}
	sample, err := s.trainer.Subset(ctx, s.trainer.Sample(shapley.SampleSize(dense.Size(spec.Shape))))
	if err != nil {
		return nil, err
	}
	spec.Background = shapley.Background(sample)
	if spec.Detector, err = s.detector(ctx, spec); err != nil {
		return nil, err
	}
	if spec.Detector == nil && earlier != nil {
		spec.Detector = earlier.Detector
	}
	m, err := model.New(spec)
	validation := s.trainer.Validation
	if err != nil || spec.Classes != nil || len(validation) == 0 {
		return m, err
	}
	held, err := s.trainer.Subset(ctx, validation[:min(len(validation), mostCalibrationRows)])
	if err != nil {
		return nil, err
	}
	calibrated, err := m.Calibrate(novelty.Skip(ctx), held, nil) // it keeps the detector of the training rows
	if errors.Is(err, model.ErrUncalibrated) {
		return m, nil
	}
	return calibrated, err
}

func (s *Stack) detector(ctx context.Context, spec model.Spec) (*model.Detector, error) {
	const fewestHeld = 50
	data := s.trainer.Data
	network := novelty.Network{Layers: spec.Layers, Shape: spec.Shape, Dtype: spec.Dtype, Schema: spec.Schema, InputOnly: len(data.Validation) < fewestHeld}
	return novelty.Fit(ctx, network, novelty.Sample{Subset: data.Subset, Training: data.Training, Held: data.Validation})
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
