package layerwise

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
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
	s.forgetFeatures()
	s.session.close()

	spec, below, fixed := m.Spec(), s.base, s.fixed
	layers := s.layersOf(spec)
	if layers == nil {
		if err := s.session.adopt(spec); err != nil {
			return nil, err
		}
		layers, fixed = nodes.Clone(spec.Layers), 0
		for fixed < min(s.fixed, len(layers)-1) && sameLayers(layers[fixed:fixed+1], s.layers[fixed:fixed+1]) {
			fixed++
		}
		network, err := forward.Frozen(layers[:fixed], spec.Dtype, spec.Shape)
		if err != nil {
			return nil, err
		}
		below = through(network, s.session.input)
	}
	if loss == SRS {
		if err := s.session.checkEveryClassHasRows(); err != nil {
			return nil, err
		}
		layers = layers[:trainedLayers(spec)] // the readout is fitted anew
	}
	stage.Layers = layers[fixed:]
	tuned, err := s.finish(ctx, name, below, stage, loss, layers[:fixed], &spec)
	if err != nil {
		return nil, err
	}
	return s.session.newModel(ctx, tuned, &spec)
}

// layersOf returns the layers that a model of this stack is a copy of, or nil. The stack knows where their centres came from.
func (s *Stack) layersOf(spec model.Spec) []nodes.Layer {
	for _, layers := range slices.Backward(s.finished) {
		if sameLayers(layers, spec.Layers) {
			return layers
		}
	}
	return nil
}

func sameLayers(a, b []nodes.Layer) bool {
	contents := func(layers []nodes.Layer) (all [][]byte) {
		for name, t := range nodes.Tensors(layers...) {
			if *t != nil {
				all = append(all, []byte(name), (*t).Raw)
			}
		}
		return all
	}
	sameType := func(a, b nodes.Layer) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
	return slices.EqualFunc(a, b, sameType) && slices.EqualFunc(contents(a), contents(b), bytes.Equal)
}
