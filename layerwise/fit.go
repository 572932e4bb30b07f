package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/block"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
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

// Fit trains a copy of a plan's layers, and returns it as a model. The plan stays as it is, and can be fitted again.
func Fit(ctx context.Context, data *dataset.Set, plan Plan, options Options) (*model.Model, error) {
	plan = nodes.Clone(plan)
	stack, err := NewStack(data, options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.checkPlan(ctx, plan); err != nil {
		return nil, err
	}
	err = stack.pushPlan(ctx, plan, func(stage Stage, next kernel.Kernel) (model.Stage, error) {
		return stack.Hidden(ctx, stage, next, plan.HiddenLoss)
	})
	if err != nil {
		return nil, err
	}
	m, err := stack.Output(ctx, plan.Output, plan.OutputLoss)
	if err != nil || plan.FineTune == nil || stack.trainer.Stopped() {
		return m, err
	}
	return stack.FineTune(ctx, m, *plan.FineTune, plan.OutputLoss)
}

// stages returns the hidden stages, and then the output.
func (p Plan) stages() []Stage { return append(slices.Clone(p.Hidden), p.Output) }

// kernelAbove returns where the stage that follows a hidden one keeps its kernel.
func (p Plan) kernelAbove(hidden int) *kernel.Kernel {
	return block.InputKernel(p.stages()[hidden+1].Layers)
}

// checkPlan refuses a plan at once if one of its stages would be refused later. For memory it names the greatest need.
func (s *Stack) checkPlan(ctx context.Context, plan Plan) error {
	if plan.HiddenLoss != nil && !slices.ContainsFunc(plan.Hidden, func(stage Stage) bool { return openWidth(stage.Head) == nil }) {
		return setting.Errorf("{HiddenLoss} does not apply: no hidden layer is trained on its own, or each has a head that predicts the labels")
	}
	for i, stage := range plan.Hidden {
		if next := *plan.kernelAbove(i); next != nil && stage.Head == nil {
			if err := objective.CheckBounded(next); err != nil {
				return errors.Wrapf(err, "layer %d", i+1)
			}
		}
	}
	if _, err := objective.NewOutput(s.trainer.Data, objective.Loss(plan.OutputLoss), 0); err != nil {
		return err
	}
	var runs []memory.Run
	below := plan.Prepare
	for _, stage := range plan.stages() {
		runs = append(runs, s.run(below, slices.Concat(stage.Layers, stage.Head), stage.Train))
		below = slices.Concat(below, stage.Layers)
	}
	if plan.FineTune != nil {
		runs = append(runs, s.run(plan.Prepare, below[len(plan.Prepare):], plan.FineTune.Train))
	}
	greatest := slices.MaxFunc(runs, func(a, b memory.Run) int { return cmp.Compare(a.Need(), b.Need()) })
	return cmp.Or(s.checkDevice(ctx, below), s.budget.Reserve(greatest))
}

// pushPlan pushes all of a plan but its output. Each layer gets the kernel under which the stage below it was trained.
func (s *Stack) pushPlan(ctx context.Context, plan Plan, hidden func(Stage, kernel.Kernel) (model.Stage, error)) error {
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
		if s.trainer.Stopped() {
			break
		}
	}
	return nil
}
