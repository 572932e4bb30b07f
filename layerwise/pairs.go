package layerwise

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"gorgonia.org/tensor"
)

// A Pair says whether two rows, given by their indices, are of the same class. It does not say which class.
type Pair struct {
	A, B int
	Same bool
}

// FitPairs is [Fit] with almost no labels. It trains the plan's hidden stages from pairs of the rows of data, whose labels
// it never reads, and then the output from labelled, which may have as little as one row for each class.
//
// The hidden stages gather each class into a cluster, and a lone row may lie at the edge of its own. So where there are
// fewer than 200 labelled rows for each class, rows of data make up the number, each with the class of its cluster.
//
// The hidden loss is alignment over the marked pairs, so the plan takes no HiddenLoss, and it takes no FineTune.
// In a hidden stage, Train.BatchSize counts pairs, and an epoch is a pass over the pairs.
// Options.Holdout sets rows of data aside, and the hidden stages are validated on the pairs that those rows are in.
// Options.Validation and Options.ClassWeights serve the output.
func FitPairs(
	ctx context.Context, data *dataset.Set, pairs []Pair, labelled *dataset.Set, plan Plan, options Options,
) (_ *model.Model, err error) {
	defer func() { err = errors.Wrap(err, "layerwise.FitPairs") }()
	if err := checkPairPlan(plan); err != nil {
		return nil, err
	}
	defer startAfresh(plan)()
	lower, err := newUnlabelledStack(data, pairs, options)
	if err != nil {
		return nil, err
	}
	defer lower.Close()
	marked, err := newMarkedPairs(lower.session, pairs)
	if err != nil {
		return nil, err
	}

	// A fault in the labelled rows is found now, before the long part.
	spec := model.Spec{Shape: lower.top.shape, Dtype: lower.top.dtype, Schema: data.Schema}
	known, err := newLabelledRows(spec, labelled, plan.OutputLoss, options)
	if err != nil {
		return nil, errors.Wrap(err, "the labelled rows")
	}

	byPairs := func(stage Stage, next kernel.Kernel) (model.Stage, error) {
		return lower.hidden(ctx, stage, next, marked.session, marked.train)
	}
	if err := lower.climb(ctx, plan, byPairs); err != nil {
		return nil, err
	}
	spec.Layers, spec.Stages = lower.layers, lower.stages
	if err := lower.session.observe(ctx, &spec); err != nil {
		return nil, err
	}
	upper, err := known.spreadOver(ctx, lower)
	if err != nil {
		return nil, err
	}
	defer upper.Close()
	lower.Close() // so that the two stacks' caches are not held at once
	return upper.outputAbove(ctx, spec, plan.Output, plan.OutputLoss)
}

func checkPairPlan(plan Plan) error {
	switch {
	case len(plan.Hidden) == 0:
		return errors.New("the plan has no Hidden stage for the pairs to train")
	case len(plan.Output.Layers) == 0:
		return errors.New("the plan's Output has no layers")
	case plan.HiddenLoss != nil:
		return errors.New("HiddenLoss does not apply: it needs every pair of a batch marked")
	case plan.FineTune != nil:
		return errors.New("FineTune does not apply: it needs a label for every row")
	}
	return nil
}

// newUnlabelledStack returns a stack over the rows of data. A session needs targets, so it gets zeros that nothing reads.
func newUnlabelledStack(data *dataset.Set, pairs []Pair, options Options) (*Stack, error) {
	switch {
	case data.Len() == 0:
		return nil, errors.New("the data has no rows")
	case data.Weights != nil:
		return nil, errors.New("the data's Weights do not apply: repeat a pair to make it count for more")
	}
	rows := &dataset.Set{X: data.X, Targets: dense.Zeros(tensor.Float64, data.Len(), 1)}
	checkpoint, every := options.Checkpoint, options.CheckpointEvery
	options.Validation, options.ClassWeights, options.Checkpoint, options.CheckpointEvery = nil, nil, "", 0
	stack, err := NewStack(rows, options)
	if err != nil || checkpoint == "" && every == 0 {
		return stack, err
	}
	// The checkpoint is opened here so that it can tell one list of pairs from another.
	x, err := dense.Stored(data.X)
	if err != nil {
		return nil, err
	}
	s := stack.session
	s.Checkpoint, s.CheckpointEvery = checkpoint, every
	s.checkpoint, err = openCheckpoint(s, x.Raw, fmt.Append(nil, pairs))
	return stack, err
}
