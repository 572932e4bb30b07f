package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// A Body is the lower layers of a trained model, to be used frozen in a new task.
type Body struct {
	Model *model.Model
	// Layers is how many of the model's layers to keep, from the input. 0 keeps its hidden stages or,
	// if it has none, all that lies below its last layer with weights. [model.Stage] says where each stage ends.
	Layers int
}

// Transfer trains a new output on the frozen body, and returns the whole as a model. The data may have other classes
// than the body's model had, or targets. A table's columns are matched to that model's by name.
//
// An output with no Layers is kernel machines on at most 1000 centres, under a Gaussian whose σ is half the median
// distance between the body's outputs. Fewer than 100 rows, or than ten for each class, make too few means, so they get
// random features of that kernel, unless options are Exact. Layers that you give are copied, so one Stage can serve several bodies.
func (b Body) Transfer(ctx context.Context, data *dataset.Set, output Stage, options Options) (_ *model.Model, err error) {
	const mostCenters, fewRows = 1000, 10
	defer func() { err = setting.InCall(err, "layerwise.Body.Transfer") }()
	spec, err := b.spec()
	if err != nil {
		return nil, err
	}
	stack, err := newStackFor(spec, data, options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	output.Layers = nodes.Clone(output.Layers)
	if len(output.Layers) == 0 {
		rows := len(stack.trainer.Training)
		output.Layers = []nodes.Layer{&nodes.Expansion{Count: min(rows, mostCenters)}}
		if !options.Exact && rows < fewRows*max(10, stack.trainer.Outputs) {
			output.Layers[0] = &nodes.Fourier{Features: 2 * mostCenters}
		}
		output.Penalty = cmp.Or(output.Penalty, 0.02/float64(rows))
	}
	return stack.outputAbove(ctx, spec, output, "")
}

// Score says how well the body suits a task, from 0 to 1, and trains nothing. Among bodies scored on the same data,
// the highest is likely to have the lowest error after [Body.Transfer]. Scores on different data cannot be compared.
//
// The score is the alignment of the Gram matrix of the body's outputs with the ideal one, both centred, on a fixed sample
// of at most 1000 rows. The kernel is a Gaussian whose σ is half the median distance, so the outputs' scale does not count.
func (b Body) Score(ctx context.Context, data *dataset.Set) (_ float64, err error) {
	defer func() { err = setting.InCall(err, "layerwise.Body.Score") }()
	spec, err := b.spec()
	if err != nil {
		return 0, err
	}
	stack, err := newStackFor(spec, data, Options{Holdout: -1})
	if err != nil {
		return 0, err
	}
	defer stack.Close()
	outputs, err := stack.top.Frozen(spec.Layers...)
	if err != nil {
		return 0, err
	}
	return objective.CenteredAlignment(ctx, stack.trainer.Data, outputs)
}

// spec returns the model's Spec with only the body's layers and stages.
func (b Body) spec() (model.Spec, error) {
	if b.Model == nil {
		return model.Spec{}, errors.New("the body's Model is nil")
	}
	spec := b.Model.Spec()
	if b.Layers < 0 || b.Layers > len(spec.Layers) {
		return spec, setting.Errorf("{Layers} is %d, but the model has %d", b.Layers, len(spec.Layers))
	}
	kept := cmp.Or(b.Layers, hiddenLayers(spec))
	if kept == 0 {
		return spec, setting.Errorf("the model has no hidden layer: set {Layers} to use its outputs as features")
	}
	spec.Layers = nodes.Clone(spec.Layers[:kept])
	// An old output stage would pass for the new one.
	spec.Stages = slices.DeleteFunc(slices.Clone(spec.Stages), func(s model.Stage) bool {
		return s.Layers > kept || !isHidden(s)
	})
	return spec, nil
}

func isHidden(s model.Stage) bool { return s.Kernel != nil || s.Headed }

// hiddenLayers returns how many layers lie below a model's output, or 0 if none of those has learnt anything.
func hiddenLayers(spec model.Spec) int {
	for _, stage := range slices.Backward(spec.Stages) {
		if isHidden(stage) {
			return stage.Layers
		}
	}
	w, err := forward.Wire(spec.Layers, spec.Dtype, spec.Shape)
	if err != nil {
		return 0 // a model has been wired before, so this does not happen
	}
	var learning []int
	for i, layer := range spec.Layers[:trainedLayers(spec)] {
		for _, t := range nodes.Tensors(layer) {
			if w.Learns(*t) {
				learning = append(learning, i)
				break
			}
		}
	}
	if len(learning) < 2 {
		return 0
	}
	return learning[len(learning)-1]
}

// newStackFor returns an empty stack over data, whose rows it puts in the terms of a body.
func newStackFor(body model.Spec, data *dataset.Set, options Options) (*Stack, error) {
	stack, err := NewStack(data, options)
	if err != nil {
		return nil, err
	}
	err = stack.trainer.AdoptBody(body)
	stack.base, stack.top = stack.trainer.Input, stack.trainer.Input
	return stack, err
}

// outputAbove pushes a body on an empty stack, and trains an output on it.
func (s *Stack) outputAbove(ctx context.Context, body model.Spec, output Stage, loss OutputLoss) (*model.Model, error) {
	outputs, err := s.top.Frozen(body.Layers...)
	if err != nil {
		return nil, err
	}
	if s.top, err = s.budget.Cache(ctx, "frozen layers", outputs, s.trainer.Stop); err != nil {
		return nil, err
	}
	s.layers, s.stages, s.trainer.Prepared = body.Layers, body.Stages, s.top
	// The body's rows count as seen too, or a handful of new ones would make most rows seem outside training.
	return s.output(ctx, output, loss, &body)
}
