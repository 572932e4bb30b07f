package layerwise

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/pairs"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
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
// Options.Validation serves the output.
func FitPairs(
	ctx context.Context, data *dataset.Set, marked []Pair, labelled *dataset.Set, plan Plan, options Options,
) (_ *model.Model, err error) {
	defer func() { err = setting.InCall(err, "layerwise.FitPairs") }()
	if err := checkPairPlan(plan); err != nil {
		return nil, err
	}
	plan = nodes.Clone(plan)
	lower, byPairs, err := newPairStack(data, marked, options)
	if err != nil {
		return nil, err
	}
	defer lower.Close()

	// A fault in the labelled rows is found now, before the long part.
	spec := model.Spec{Shape: lower.top.Shape, Dtype: lower.top.Dtype, Schema: data.Schema}
	known, options, err := labelledRows(spec, labelled, plan.OutputLoss, options)
	if err != nil {
		return nil, errors.Wrap(err, "the labelled rows")
	}
	err = lower.pushPlan(ctx, plan, func(stage Stage, next kernel.Kernel) (model.Stage, error) {
		return lower.hidden(ctx, stage, next, byPairs.Len(), func(p *trainer.Part, k objective.Kernel, c train.Config) (model.Stage, error) {
			return byPairs.Train(ctx, p, k, c, stage.Penalty)
		})
	})
	if err != nil {
		return nil, err
	}
	spec.Layers, spec.Stages = lower.layers, lower.stages
	if err := lower.observe(ctx, &spec); err != nil {
		return nil, err
	}
	upper, err := lower.propagateLabels(ctx, known, options)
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
		return setting.Errorf("the plan has no {Hidden} stage for the pairs to train")
	case len(plan.Output.Layers) == 0:
		return setting.Errorf("the plan's {Output} has no layers")
	case plan.HiddenLoss != nil:
		return setting.Errorf("{HiddenLoss} does not apply: it needs every pair of a batch marked")
	case plan.FineTune != nil:
		return setting.Errorf("{FineTune} does not apply: it needs a label for every row")
	case slices.ContainsFunc(plan.Hidden, func(stage Stage) bool { return openWidth(stage.Head) != nil }):
		return setting.Errorf("pairs have no labels for a {Head} to predict: give its last layer a Width")
	}
	return nil
}

// newPairStack returns a stack over the rows of data, and the trainer of pairs of them.
func newPairStack(data *dataset.Set, marked []Pair, options Options) (*Stack, *pairs.Trainer, error) {
	switch {
	case data.Len() == 0:
		return nil, nil, errors.New("the data has no rows")
	case data.Weights != nil:
		return nil, nil, errors.New("the data's Weights do not apply: repeat a pair to make it count for more")
	}
	own := make([]pairs.Pair, len(marked))
	for i, pair := range marked {
		own[i] = pairs.Pair(pair)
	}
	// A stack needs targets, so it gets zeros that nothing reads.
	unlabelled := &dataset.Set{X: data.X, Targets: dense.Zeros(tensor.Float64, data.Len(), 1)}
	options.Validation = nil
	stack, err := newStack(unlabelled, dense.Precision(data.X), options, fmt.Sprint(marked))
	if err != nil {
		return nil, nil, err
	}
	byPairs, err := pairs.New(stack.trainer, own, options.Holdout)
	return stack, byPairs, err
}
