package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

// A Method is a way to train a network of several layers.
type Method string

// The methods.
const (
	Greedy    Method = "layerwise" // a layer at a time
	Backprop  Method = "backprop"  // all layers at once
	FineTuned Method = "finetune"  // a layer at a time, then all at once
)

// A Plan is a network, cut into stages. With no Hidden stage, [Fit] is backpropagation.
type Plan struct {
	// Prepare holds layers that are fitted to the data and not trained, such as nodes.Standardize.
	Prepare []nodes.Layer
	// Hidden stages are trained in turn, each under the kernel of the layer that follows it.
	// Where that is not a dense kernel layer, they are scored under a Gaussian of their own.
	Hidden []Stage
	Output Stage
	// FineTune, if set, then trains all the stages at once. Its Layers must be nil.
	FineTune *Stage

	HiddenLoss nodes.HiddenLoss // nil is nodes.Alignment
	OutputLoss OutputLoss
}

// Fit trains a plan's layers, and returns a model that has its own copy of them. The layers keep their weights too, for you
// to look at or to use in another plan. But another fit of the same plan first takes back what this one did to them.
func Fit(ctx context.Context, data *dataset.Set, plan Plan, options Options) (*model.Model, error) {
	if plan.HiddenLoss != nil && !slices.ContainsFunc(plan.Hidden, func(s Stage) bool { return !opensWidth(s.Head) }) {
		return nil, errors.New("HiddenLoss does not apply: no hidden layer is trained on its own, or each has a Head that predicts the labels")
	}
	defer startAfresh(plan)()
	for i, stage := range plan.Hidden {
		if next := *plan.kernelAbove(i); next != nil && stage.Head == nil {
			if err := checkBounded(next); err != nil {
				return nil, errors.Wrapf(err, "layer %d", i+1)
			}
		}
	}
	stack, err := NewStack(data, options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if _, err := stack.session.outputObjective(plan.OutputLoss); err != nil {
		return nil, err
	}
	if err := stack.session.affordPlan(plan); err != nil {
		return nil, err
	}
	byLabels := func(stage Stage, next kernel.Kernel) (model.Stage, error) {
		return stack.Hidden(ctx, stage, next, plan.HiddenLoss)
	}
	if err := stack.climb(ctx, plan, byLabels); err != nil {
		return nil, err
	}
	m, err := stack.Output(ctx, plan.Output, plan.OutputLoss)
	if err != nil || plan.FineTune == nil || halt.Asked(options.Stop) {
		return m, err
	}
	return stack.FineTune(ctx, m, *plan.FineTune, plan.OutputLoss)
}

// kernelAbove returns where the stage that follows a hidden one keeps its kernel.
func (p Plan) kernelAbove(hidden int) *kernel.Kernel {
	return nextKernel(append(slices.Clone(p.Hidden), p.Output)[hidden+1])
}

// climb pushes all of a plan but its output. Each layer gets the kernel under which the stage below it was trained.
func (s *Stack) climb(ctx context.Context, plan Plan, hidden func(Stage, kernel.Kernel) (model.Stage, error)) error {
	if err := s.Prepare(ctx, plan.Prepare...); err != nil {
		return err
	}
	for i, stage := range plan.Hidden {
		next := plan.kernelAbove(i)
		result, err := hidden(stage, *next)
		if err != nil {
			return err
		}
		if !result.Headed {
			*next = result.Kernel
		}
		if halt.Asked(s.session.Stop) {
			break
		}
	}
	return nil
}
