package layerwise

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/model"
)

// labelledRows are the few rows whose class is known, in the terms of the unlabelled ones.
type labelledRows struct{ *session }

func newLabelledRows(body model.Spec, data *dataset.Set, loss OutputLoss, options Options) (labelledRows, error) {
	options.Checkpoint, options.CheckpointEvery = "", 0 // the output is quickly trained again
	if options.Holdout > 0 || options.Validation != nil {
		options.Holdout = 0 // it was meant for the unlabelled rows
	}
	stack, err := newStackFor(body, data, options)
	if err != nil {
		return labelledRows{}, err
	}
	s := stack.session // it has no cache to close
	if s.classes == nil {
		return labelledRows{}, errors.New("they have Targets, but pairs teach classes")
	}
	for label, name := range s.classes {
		if !slices.ContainsFunc(s.training, func(row int) bool { return s.labels[row] == label }) {
			return labelledRows{}, errors.Errorf("none has the class %q", name)
		}
	}
	_, err = s.outputObjective(loss)
	return labelledRows{s}, err
}

// spreadOver returns an empty stack over the labelled rows and, if those are few, some of the rows
// of a trained stack, each with the class of the cluster that it lies in at that stack's top.
func (l labelledRows) spreadOver(ctx context.Context, trained *Stack) (*Stack, error) {
	const rowsPerClass, mostRows = 200, 20000
	others := trained.session.head(max(0, min(mostRows, rowsPerClass*len(l.classes))-len(l.training)))
	data, err := l.set(ctx, l.training)
	if err != nil {
		return nil, err
	}
	if len(others) > 0 {
		guesses, err := l.guess(ctx, trained, others)
		if err != nil {
			return nil, err
		}
		x, err := trained.session.input.sample(ctx, others)
		if err != nil {
			return nil, err
		}
		data.Labels = append(data.Labels, guesses...)
		data.X = dense.Over(x.Dtype(), slices.Concat(data.X.Raw, x.Raw), dense.Batch(len(data.Labels), l.input.shape)...)
		data.Weights = append(data.Weights, slices.Repeat([]float64{1}, len(others))...)
	}
	// Only true labels can validate.
	options := l.Options
	options.Validation, options.Holdout = nil, -1
	if len(l.validation) > 0 {
		options.Holdout = 0
		if options.Validation, err = l.set(ctx, l.validation); err != nil {
			return nil, err
		}
	}
	return NewStack(data, options)
}

func (l labelledRows) set(ctx context.Context, rows []int) (_ *dataset.Set, err error) {
	data := &dataset.Set{Classes: l.classes, Schema: l.schema}
	for _, row := range rows {
		data.Labels, data.Weights = append(data.Labels, l.labels[row]), append(data.Weights, l.weights[row])
	}
	data.X, err = l.input.sample(ctx, rows)
	return data, err
}

// guess returns a class for each of some rows of a trained stack.
func (l labelledRows) guess(ctx context.Context, trained *Stack, others []int) ([]int, error) {
	network, err := forward.Frozen(trained.layers, l.input.dtype, l.input.shape)
	if err != nil {
		return nil, err
	}
	known, err := through(network, l.input).sample(ctx, l.training)
	if err != nil {
		return nil, err
	}
	unknown, err := trained.top.sample(ctx, others)
	if err != nil {
		return nil, err
	}
	values := slices.Concat(dense.Float64s(known), dense.Float64s(unknown))
	c := clusters{points: slices.Collect(slices.Chunk(values, dense.RowSize(known))), means: make([][]float64, len(l.classes))}
	for _, row := range l.training {
		c.labels = append(c.labels, l.labels[row])
	}
	if err := c.grow(ctx); err != nil {
		return nil, err
	}
	if a, b, found := c.overlapping(); found {
		l.warn("output layer", fmt.Sprintf("the classes %q and %q share a cluster, so the model will confuse them: "+
			"label more rows of each, or mark more pairs", l.classes[a], l.classes[b]))
	}
	return c.labels[len(l.training):], nil
}
