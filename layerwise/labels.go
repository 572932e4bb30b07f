package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/pairs"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/model"
)

// labelledRows returns the few rows whose class is known, in the terms of the unlabelled ones, and the options that serve them.
func labelledRows(body model.Spec, set *dataset.Set, loss OutputLoss, options Options) (*rows.Data, Options, error) {
	options.Checkpoint, options.CheckpointEvery = "", 0 // the output is quickly trained again
	if options.Holdout > 0 || options.Validation != nil {
		options.Holdout = 0 // it was meant for the unlabelled rows
	}
	stack, err := newStackFor(body, set, options) // it has no cache to close
	if err != nil {
		return nil, options, err
	}
	data := stack.trainer.Data
	if data.Classes == nil {
		return nil, options, errors.New("they have Targets, but pairs teach classes")
	}
	if name, found := data.AbsentClass(); found {
		return nil, options, errors.Errorf("none has the class %q", name)
	}
	_, err = objective.NewOutput(data, objective.Loss(loss), 0)
	return data, options, err
}

// propagateLabels returns an empty stack over the labelled rows and, if those are few, some of the rows
// of a trained stack, each with the class of the cluster that it lies in at that stack's top.
func (s *Stack) propagateLabels(ctx context.Context, known *rows.Data, options Options) (*Stack, error) {
	const rowsPerClass, mostRows = 200, 20000
	others := s.trainer.Sample(max(0, min(mostRows, rowsPerClass*known.Outputs)-len(known.Training)))
	set, err := known.Subset(ctx, known.Training)
	if err != nil {
		return nil, err
	}
	if len(others) > 0 {
		labels, err := s.guessLabels(ctx, known, others)
		if err != nil {
			return nil, err
		}
		x, err := s.trainer.Input.Gather(ctx, others)
		if err != nil {
			return nil, err
		}
		set.X = dense.Over(x.Dtype(), slices.Concat(set.X.Raw, x.Raw), dense.Batch(len(labels), known.Input.Shape)...)
		set.Labels, set.Weights = labels, append(set.Weights, slices.Repeat([]float64{1}, len(others))...)
	}
	// Only true labels can validate.
	if options.Validation, options.Holdout = nil, -1; len(known.Validation) > 0 {
		options.Holdout = 0
		if options.Validation, err = known.Subset(ctx, known.Validation); err != nil {
			return nil, err
		}
	}
	return NewStack(set, options)
}

// guessLabels returns the classes of the known training rows, and then one for each of some of the stack's rows.
func (s *Stack) guessLabels(ctx context.Context, known *rows.Data, others []int) ([]int, error) {
	outputs, err := known.Input.Frozen(s.layers...)
	if err != nil {
		return nil, err
	}
	labelled, labelledErr := objective.Finite(outputs.Gather(ctx, known.Training))
	unlabelled, err := objective.Finite(s.top.Gather(ctx, others))
	if err = cmp.Or(labelledErr, err); err != nil {
		return nil, err
	}
	points := slices.Collect(slices.Chunk(slices.Concat(labelled, unlabelled), dense.Size(outputs.Shape)))
	c, err := pairs.Cluster(ctx, points, known.Select(known.Training).Labels, known.Outputs)
	if err != nil {
		return nil, err
	}
	if a, b, found := c.Overlapping(); found {
		s.trainer.Warn("output layer", errors.Errorf("the classes %q and %q share a cluster, so the model will confuse them: "+
			"label more rows of each, or mark more pairs", known.Classes[a], known.Classes[b]))
	}
	return c.Labels, nil
}
