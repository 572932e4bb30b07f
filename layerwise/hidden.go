package layerwise

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/block"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// Hidden trains a stage so that its Gram matrix under next nears the ideal one, and pushes it.
//
// next is the following layer's kernel, and must be bounded. Nil is a Gaussian with σ half the median distance between the
// stage's first outputs; the result holds it resolved. A nil loss is nodes.Alignment. A loss that is built on nodes.SRS1 or
// nodes.SRS2 collapses from a cold start, so it follows a third as many epochs of alignment, at a quarter of the rate.
// A stage with a Head does not use next, and one whose Head predicts the labels does not use loss.
func (s *Stack) Hidden(ctx context.Context, stage Stage, next kernel.Kernel, loss nodes.HiddenLoss) (model.Stage, error) {
	return s.hidden(ctx, stage, next, len(s.trainer.Training), func(p *trainer.Part, k objective.Kernel, c train.Config) (model.Stage, error) {
		return objective.TrainHidden(ctx, s.trainer, p, k, loss, c, stage.Penalty)
	})
}

// A hiddenFit trains a part so that its output suits a kernel.
type hiddenFit func(*trainer.Part, objective.Kernel, train.Config) (model.Stage, error)

// hidden trains a stage on this many examples, which may be pairs, and pushes it.
func (s *Stack) hidden(ctx context.Context, stage Stage, next kernel.Kernel, examples int, fit hiddenFit) (result model.Stage, err error) {
	name, began := fmt.Sprint("layer ", len(s.stages)+1), time.Now()
	defer func() { err = errors.Wrap(err, name) }()
	if slices.Contains(stage.Head, nil) {
		return result, setting.Errorf("a layer of its {Head} is nil")
	}
	headed, head := stage, nodes.Clone(stage.Head)
	headed.Layers = slices.Concat(stage.Layers, head)
	width := openWidth(head)
	err = setting.Inapplicable("to a hidden stage", map[setting.Name]bool{"Solve": stage.Solve, "Smoothing": stage.Smoothing != 0 && width == nil})
	if err != nil {
		return result, err
	}
	if head != nil {
		next = nil // which suits the stage's own output, and not the head's
	}
	var b *block.Block
	if width != nil {
		*width = s.trainer.Outputs
		b, result, err = s.trainUnderHead(ctx, name, headed)
	} else {
		b, result, err = s.trainUnderKernel(ctx, name, headed, next, examples, fit)
	}
	if err == nil {
		err = s.freeze(ctx, b, stage)
	}
	if err != nil {
		return result, err
	}
	result.Layers, result.Headed, result.Duration = len(s.layers), stage.Head != nil, time.Since(began)
	s.stages = append(s.stages, result)
	return result, nil
}

// trainUnderHead trains a stage whose last layer predicts the labels.
func (s *Stack) trainUnderHead(ctx context.Context, name string, stage Stage) (*block.Block, model.Stage, error) {
	o, err := objective.NewOutput(s.trainer.Data, "", stage.Smoothing)
	if err != nil {
		return nil, model.Stage{}, err
	}
	return s.trainToPredict(ctx, name, s.top, stage, o, hiddenRate, false)
}

func (s *Stack) trainUnderKernel(
	ctx context.Context, name string, stage Stage, next kernel.Kernel, examples int, fit hiddenFit,
) (b *block.Block, result model.Stage, err error) {
	if b, err = s.start(ctx, name, s.top, stage, hiddenSpread(next)); err != nil {
		return nil, result, err
	}
	k, err := objective.NewKernel(ctx, s.trainer.Data, &b.Part, next)
	if err != nil {
		return nil, result, err
	}
	sigma, _ := kernel.Sigma(k.Kernel)
	result, err = fit(&b.Part, k, withDefaults(stage.Train, b, hiddenRate*cmp.Or(sigma, 1), examples))
	b.Fold()
	return b, result, err
}

// freeze pushes a trained stage, and caches its output if that fits.
func (s *Stack) freeze(ctx context.Context, b *block.Block, stage Stage) error {
	outputs, err := b.Output(ctx)
	if err != nil {
		return err
	}
	if s.replay == nil && block.Augments(stage.Layers) {
		s.replay = &block.Replay{Input: s.top}
	}
	var stop <-chan struct{} // outputs of cached features are quick, and are wanted even by a fit that has been stopped
	if stage.Head != nil || s.replay != nil || b.Recomputes() || !s.budget.Fits(outputs.RowBytes()) {
		// The folded layers do without the features, whose room the output may then have.
		s.blocks.Forget()
		if outputs, err = s.top.Frozen(stage.Layers...); err != nil {
			return err
		}
		stop = s.trainer.Stop
	}
	if s.replay == nil {
		if outputs, err = s.budget.Cache(ctx, b.Name, outputs, stop); err != nil {
			return err
		}
		if s.blocks.Forget(); outputs.Cached() {
			s.top.Close()
		}
	}
	s.push(outputs, stage.Layers)
	return nil
}
