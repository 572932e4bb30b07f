package layerwise

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// FineTune trains all the layers of a model at once, by backpropagation, with the settings of stage, whose Layers
// must be nil. With validation data, the result is no worse on it, but for noise. It closes the stack, and leaves m as it is.
//
// m may be one that [Stack.Output] returned, or any other: to go on training a loaded model, make a stack of the new rows.
// Their classes and columns are matched to the model's by name, and their targets take the model's scale.
func (s *Stack) FineTune(ctx context.Context, m *model.Model, stage Stage, loss OutputLoss) (_ *model.Model, err error) {
	const name = "fine-tuning"
	defer s.Close()
	defer func() { err = errors.Wrap(err, name) }()
	if err := s.check(); err != nil {
		return nil, err
	}
	if m == nil || stage.Layers != nil {
		return nil, errors.New("it takes a model, and a stage without layers")
	}
	s.blocks.Forget()
	s.budget.Close()

	spec, below, fixed := m.Spec(), s.base, s.fixed
	layers := s.finished[m]
	if layers == nil {
		if err := s.trainer.Adopt(spec); err != nil {
			return nil, err
		}
		layers, fixed = nodes.Clone(spec.Layers), 0
		for fixed < min(s.fixed, len(layers)-1) && sameLayers(layers[fixed:fixed+1], s.layers[fixed:fixed+1]) {
			fixed++
		}
		if below, err = s.trainer.Input.Frozen(layers[:fixed]...); err != nil {
			return nil, err
		}
	}
	if loss == SRS {
		if class, found := s.trainer.AbsentClass(); found { // the new readout could never predict it
			return nil, setting.Errorf("{OutputLoss} %q needs training rows of every class, but %q has none", SRS, class)
		}
		layers = layers[:trainedLayers(spec)] // the readout is fitted anew
	}
	stage.Layers = layers[fixed:]
	tuned, err := s.finish(ctx, name, below, stage, loss, layers[:fixed], &spec)
	if err != nil {
		return nil, err
	}
	return s.newModel(ctx, tuned, &spec)
}

func sameLayers(a, b []nodes.Layer) bool {
	contents := func(layers []nodes.Layer) (all [][]byte) {
		for name, t := range nodes.Tensors(layers...) {
			all = append(all, []byte(name), (*t).Raw)
		}
		return all
	}
	sameType := func(a, b nodes.Layer) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
	return slices.EqualFunc(a, b, sameType) && slices.EqualFunc(contents(a), contents(b), bytes.Equal)
}

// trainedLayers returns how many of a model's layers lie below its readout, if it has one.
func trainedLayers(spec model.Spec) int {
	if n := len(spec.Stages); n > 0 && spec.Stages[n-1].Readout {
		return len(spec.Layers) - 1
	}
	return len(spec.Layers)
}
