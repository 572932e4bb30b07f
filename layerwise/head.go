package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// withHead returns a stage that has a copy of its head among its layers, and whether that head predicts the labels.
func (s *session) withHead(stage Stage) (_ Stage, predicts bool, err error) {
	if slices.Contains(stage.Head, nil) {
		return stage, false, errors.New("a layer of its Head is nil")
	}
	head := nodes.Clone(stage.Head)
	predicts = s.fillWidth(head)
	if stage.Solve || stage.Smoothing != 0 && !predicts {
		return stage, false, errors.New("Solve or Smoothing does not apply to a hidden stage")
	}
	stage.Layers = slices.Concat(stage.Layers, head)
	return stage, predicts, nil
}

// fillWidth gives a last layer of Width 0 one output for each class or target, and reports whether there was one.
func (s *session) fillWidth(layers []nodes.Layer) bool {
	open := opensWidth(layers)
	if open {
		*lastWidth(layers[len(layers)-1]) = s.outputs()
	}
	return open
}

// opensWidth reports whether the last of some layers has a Width of 0.
func opensWidth(layers []nodes.Layer) bool {
	if len(layers) == 0 {
		return false
	}
	width := lastWidth(layers[len(layers)-1])
	return width != nil && *width == 0
}

// predictLabels trains a hidden stage whose head has an output for each class or target.
func (s *session) predictLabels(smoothing float64) hiddenTrainer {
	return func(ctx context.Context, p *part, _ scoring, c train.Config, penalty float64) (model.Stage, error) {
		o, err := s.outputObjective("")
		if err == nil {
			err = o.setSmoothing(smoothing)
		}
		if err != nil {
			return model.Stage{}, err
		}
		return s.train(ctx, p, o, c, penalty)
	}
}

func (o *outputObjective) setSmoothing(share float64) error {
	if share != 0 && !(share > 0 && share < 1 && o.kind == CrossEntropy) {
		return errors.Errorf("Smoothing is %v, but must lie between 0 and 1, and applies only to cross-entropy", share)
	}
	o.smoothing = share
	return nil
}
