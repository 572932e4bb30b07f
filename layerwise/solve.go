package layerwise

import (
	"cmp"
	"context"
	"math"
	"reflect"

	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// solvable returns the layer of a stage that asks to be solved.
func solvable(stage Stage, loss OutputLoss, outputs int) (*nodes.Expansion, error) {
	var layer *nodes.Expansion
	if len(stage.Layers) == 1 {
		layer, _ = stage.Layers[0].(*nodes.Expansion)
	}
	switch {
	case layer == nil || layer.Free || layer.Centers != nil || layer.Kernel != nil && !kernel.Fused(layer.Kernel):
		return nil, setting.Errorf("{Solve} needs one nodes.Expansion, with a fused kernel and no centres of its own")
	case layer.Width != outputs || layer.Count < 0:
		return nil, setting.Errorf("{Width} is %d and {Count} %d, but the data has %d classes or targets", layer.Width, layer.Count, outputs)
	case !(stage.Penalty > 0) || math.IsInf(stage.Penalty, 0):
		return nil, setting.Invalid("Penalty", stage.Penalty, "be positive and finite in a stage that is solved")
	case loss == SRS || loss == Hinge:
		return nil, setting.Errorf("{OutputLoss} %q does not apply to a stage that is solved", loss)
	}
	return layer, setting.Inapplicable("to a stage that is solved",
		map[setting.Name]bool{"Smoothing": stage.Smoothing != 0, "Ridge": stage.Ridge != 0, "Train": !reflect.ValueOf(stage.Train).IsZero()})
}

// solve fits an output stage by least squares.
func (s *Stack) solve(ctx context.Context, name string, below *rows.Source, stage Stage, loss OutputLoss, o *objective.Output) (result model.Stage, err error) {
	t := s.trainer
	layer, err := solvable(stage, loss, t.Outputs)
	if err = cmp.Or(s.check(), err); err != nil {
		return result, err
	}
	sample, err := below.Gather(ctx, t.Sample(below.SampleSize()))
	if err == nil {
		layer.Kernel, err = objective.Resolve(layer.Kernel, sample, random.New(random.Seed(t.Seed, name), random.Weights))
	}
	if err != nil {
		return result, err
	}
	outputs, err := t.Solve(ctx, name, below, layer, stage.Penalty, s.budget.Memory/3)
	result = model.Stage{Name: name, Validated: outputs != nil || len(t.Validation) > 0}
	if err == nil && (outputs == nil || len(t.Validation) > 0) {
		outputs, err = below.Frozen(layer)
	}
	if err == nil {
		_, _, err = o.Validate(ctx, outputs, &result)
	}
	result.Curve = []model.Epoch{{Loss: result.Loss, Validation: result.Error}}
	return result, err
}
