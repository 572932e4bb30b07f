package layerwise

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/layerwise/internal/block"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// Output trains a last stage on top of the stack, and returns the whole as a model. A last layer of Width 0 gets one
// output for each class or target. The stack stays as it was, so another output or a further hidden stage can be tried; if
// that starts with the same kernel and centres, it reuses their features. On an empty stack this is backpropagation.
func (s *Stack) Output(ctx context.Context, stage Stage, loss OutputLoss) (*model.Model, error) {
	return s.output(ctx, stage, loss, nil)
}

// output is Output for a stack whose layers may come from an earlier model.
func (s *Stack) output(ctx context.Context, stage Stage, loss OutputLoss, earlier *model.Spec) (_ *model.Model, err error) {
	name := "output layer"
	if len(s.stages) == 0 {
		name = "network"
	}
	defer func() { err = errors.Wrap(err, name) }()
	if width := openWidth(stage.Layers); width != nil {
		*width = s.trainer.Outputs
	}
	spec, err := s.finish(ctx, name, s.top, stage, loss, s.layers, nil)
	if err != nil {
		return nil, err
	}
	m, err := s.newModel(ctx, spec, earlier)
	if err == nil {
		s.finished[m] = spec.Layers
	}
	return m, err
}

// finish trains a stage that ends at the output, above the given layers. tuned is the model that they all come from, if any.
func (s *Stack) finish(
	ctx context.Context, name string, below *rows.Source, stage Stage, loss OutputLoss, layers []nodes.Layer, tuned *model.Spec,
) (model.Spec, error) {
	began, stages, data := time.Now(), s.stages, s.trainer.Data
	o, err := objective.NewOutput(data, objective.Loss(loss), stage.Smoothing)
	var result model.Stage
	switch {
	case err != nil:
	case stage.Head != nil:
		err = setting.Errorf("{Head} applies only to a hidden stage")
	case stage.Solve:
		result, err = s.solve(ctx, name, below, stage, loss, o)
	case tuned != nil:
		stages = tuned.Stages
		_, result, err = s.trainToPredict(ctx, name, below, stage, o, tuningRate, true)
	default:
		_, result, err = s.trainToPredict(ctx, name, below, stage, o, outputRate, false)
	}
	if err != nil {
		return model.Spec{}, err
	}
	layers = slices.Concat(layers, stage.Layers, o.Readout())
	result.Layers, result.Readout, result.Duration = len(layers), loss == SRS, time.Since(began)
	spec := model.Spec{
		Layers: layers, Shape: data.Input.Shape, Dtype: data.Input.Dtype, Schema: data.Schema,
		Classes: slices.Clone(data.Classes), TargetMean: data.Scaling.Mean, TargetScale: data.Scaling.Scale,
		TargetUnit: data.Scaling.Unit, NonNegative: data.Scaling.NonNegative, Stages: append(slices.Clone(stages), result),
	}
	// Scores that are no logits always need a temperature. Logits gain by one only if rows were held out to find it on.
	logits := o.Logits() && !stage.Solve && (tuned == nil || tuned.Temperature == 0)
	if spec.Classes != nil && (!logits || len(data.Validation) > 0) {
		spec.Temperature = o.Temperature()
	}
	if len(data.Validation) > 0 {
		spec.Validations = []model.Validation{data.Validated(o.Predicted(spec.Temperature))}
	}
	return spec, nil
}

// trainToPredict trains a stage whose last layer predicts the labels or targets. rate is its default.
func (s *Stack) trainToPredict(
	ctx context.Context, name string, below *rows.Source, stage Stage, o *objective.Output, rate float64, trained bool,
) (b *block.Block, result model.Stage, err error) {
	if b, err = s.start(ctx, name, below, stage, outputSpread); err != nil {
		return nil, result, err
	}
	b.Trained = trained
	result, err = s.trainer.Train(ctx, &b.Part, o, withDefaults(stage.Train, b, rate, len(s.trainer.Training)), stage.Penalty)
	b.Fold()
	return b, result, err
}
