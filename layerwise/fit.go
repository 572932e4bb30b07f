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

// Fit trains a plan's layers, in place, and returns them as a model.
func Fit(ctx context.Context, data *dataset.Set, plan Plan, options Options) (*model.Model, error) {
	if plan.HiddenLoss != nil && len(plan.Hidden) == 0 {
		return nil, errors.New("HiddenLoss does not apply: no hidden layer is trained on its own")
	}
	next := make([]*kernel.Kernel, len(plan.Hidden))
	for i := range next {
		if next[i] = nextKernel(append(slices.Clone(plan.Hidden), plan.Output)[i+1]); *next[i] != nil {
			if err := checkBounded(*next[i]); err != nil {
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
	if err := stack.Prepare(ctx, plan.Prepare...); err != nil {
		return nil, err
	}
	for i, stage := range plan.Hidden {
		result, err := stack.Hidden(ctx, stage, *next[i], plan.HiddenLoss)
		if err != nil {
			return nil, err
		}
		if *next[i] = result.Kernel; halt.Asked(options.Stop) {
			break
		}
	}
	m, err := stack.Output(ctx, plan.Output, plan.OutputLoss)
	if err != nil || plan.FineTune == nil || halt.Asked(options.Stop) {
		return m, err
	}
	return stack.FineTune(ctx, m, *plan.FineTune, plan.OutputLoss)
}

// nextKernel points at the kernel that a stage applies to its input, or at a nil one of its own.
func nextKernel(stage Stage) *kernel.Kernel {
	for _, layer := range stage.Layers {
		if k, _ := kernelAndWidth(layer); k != nil {
			return k
		}
		if _, transparent := layer.(*nodes.Dropout); !transparent {
			break
		}
	}
	return new(kernel.Kernel)
}
