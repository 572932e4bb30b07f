package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/model"
)

// newModel returns a model that knows where the training rows lay and, if it is a regression that was validated,
// by how much it misses. earlier is the model that it goes on from, if any.
func (s *Stack) newModel(ctx context.Context, spec model.Spec, earlier *model.Spec) (*model.Model, error) {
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
	m, err := model.New(spec)
	validation := s.trainer.Validation
	if err != nil || spec.Classes != nil || len(validation) == 0 {
		return m, err
	}
	held, err := s.trainer.Subset(ctx, validation[:min(len(validation), mostCalibrationRows)])
	if err != nil {
		return nil, err
	}
	calibrated, err := m.Calibrate(ctx, held, nil)
	if errors.Is(err, model.ErrUncalibrated) {
		return m, nil
	}
	return calibrated, err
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
