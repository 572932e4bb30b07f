package layerwise

import (
	"context"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
)

// newModel returns a model that knows where the training rows lay and, if it is a regression that was validated,
// by how much it misses. earlier is the model that it goes on from, if any.
func (s *session) newModel(ctx context.Context, spec model.Spec, earlier *model.Spec) (*model.Model, error) {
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
	if err != nil || s.classes != nil {
		return m, err
	}
	held, err := s.heldOut(ctx)
	if err != nil || held == nil {
		return m, err
	}
	return m.Calibrate(ctx, held, nil)
}

func (s *session) observe(ctx context.Context, spec *model.Spec) error {
	const chunkBytes = 1 << 20
	for rows := range slices.Chunk(s.training, max(1, chunkBytes/s.input.rowBytes())) {
		x, err := s.input.sample(ctx, rows)
		if err == nil {
			err = spec.Observe(x)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// heldOut returns a regression's validation rows, with the targets in their own units. It is nil if there are none.
func (s *session) heldOut(ctx context.Context) (*dataset.Set, error) {
	const most = 5000
	rows, outputs := s.validation, s.outputs()
	if rows = rows[:min(len(rows), most)]; len(rows) == 0 {
		return nil, nil
	}
	var targets, weights []float64
	for _, row := range rows {
		for j, target := range s.targets[row*outputs:][:outputs] {
			if s.mean != nil {
				target = target*s.deviation[j] + s.mean[j]
			}
			targets = append(targets, target)
		}
		weights = append(weights, s.weights[row])
	}
	x, err := s.input.sample(ctx, rows)
	return &dataset.Set{X: x, Targets: dense.Of(targets, len(rows), outputs), Weights: weights}, err
}
