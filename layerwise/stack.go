package layerwise

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/layerwise/internal/block"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// A Stack is a network that grows upwards. What has been pushed on it is frozen, and its output
// is cached. It trains the layers that it is given in place, in the data's precision, and serves one goroutine.
type Stack struct {
	trainer trainer.Trainer
	budget  *rows.Budget
	blocks  *block.Builder

	layers []nodes.Layer
	stages []model.Stage
	fixed  int // how many of the layers came before any training
	// base is the output of those, and top that of all the layers.
	base, top *rows.Source
	replay    *block.Replay // nil until a frozen stage augments its images
	// finished has the layers behind each model that Output has returned. The stack knows where their centres came from.
	finished map[*model.Model][]nodes.Layer
}

// NewStack returns an empty stack over data. It must be closed.
func NewStack(data *dataset.Set, options Options) (*Stack, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	return newStack(data, dense.Precision(data.X), options, "")
}

// newStack takes whatever else tells this run's checkpoint from another's.
func newStack(set *dataset.Set, dt tensor.Dtype, o Options, identity string) (*Stack, error) {
	data, err := rows.New(set, holdout.Rule{Validation: o.Validation, Holdout: o.Holdout, Seed: o.Seed}, dt)
	if err != nil {
		return nil, err
	}
	data.Exact = o.Exact
	m := monitor.New(o.Stop, o.Progress)
	budget, err := rows.NewBudget(o.Memory, data, m)
	if err != nil {
		return nil, err
	}
	file, err := checkpoint.Open[[]trainer.Run](checkpoint.Options{Path: o.Checkpoint, Every: o.CheckpointEvery, Monitor: m},
		fmt.Sprintln("layerwise", o.Seed, len(data.Validation), o.Exact, identity), set, o.Validation)
	if err != nil {
		return nil, err
	}
	t := trainer.Trainer{Data: data, Monitor: m, Checkpoint: &trainer.Checkpoint{File: file}}
	return &Stack{
		trainer: t, budget: budget, blocks: block.NewBuilder(t, budget),
		base: data.Input, top: data.Input, finished: map[*model.Model][]nodes.Layer{},
	}, nil
}

// Close frees the stack's caches. The models that it returned live on.
func (s *Stack) Close() {
	s.trainer.Checkpoint.Close()
	s.blocks.Forget()
	s.budget.Close()
	s.top = nil
}

func (s *Stack) check() error {
	if s.top == nil {
		return errors.New("the stack is closed")
	}
	return nil
}

// checkDevice refuses now what would fail only once it was trained.
func (s *Stack) checkDevice(ctx context.Context, layers []nodes.Layer) error {
	return forward.CheckDevice(ctx, s.trainer.Input.Dtype, layers)
}

// Prepare pushes layers that are fitted to the training rows and not trained, such as nodes.Standardize.
func (s *Stack) Prepare(ctx context.Context, layers ...nodes.Layer) error {
	if err := s.check(); err != nil || len(layers) == 0 {
		return err
	}
	sample, err := s.trainer.Survey(ctx, s.top)
	if err != nil {
		return err
	}
	if err := nodes.Sequence(layers).Start(sample, random.New(s.trainer.Seed, random.Stream(len(s.layers)))); err != nil {
		return err
	}
	top, err := s.top.Frozen(layers...)
	if err != nil {
		return err
	}
	if s.push(top, layers); len(s.stages) == 0 {
		s.base, s.fixed, s.trainer.Prepared = s.top, len(s.layers), s.top
	}
	return nil
}

// push makes some frozen layers, whose output is top, the stack's last.
func (s *Stack) push(top *rows.Source, layers []nodes.Layer) {
	if s.top, s.layers = top, append(s.layers, layers...); s.replay != nil {
		s.replay.Push(layers)
	}
}

// start starts a stage's layers on top of below. spread suits the outputs of a last layer of some width.
func (s *Stack) start(ctx context.Context, name string, below *rows.Source, stage Stage, spread func(width int) float64) (*block.Block, error) {
	settings := block.Settings{Name: name, Layers: stage.Layers, Ridge: stage.Ridge, DefaultRate: leavesRate(stage.Train), Spread: spread}
	frozen := s.layers[:s.fixed] // fine-tuning starts lower than the top
	if below == s.top {
		frozen, settings.Replay = s.layers, s.replay
	}
	if err := cmp.Or(s.check(), stage.Train.Check(), s.checkDevice(ctx, stage.Layers), s.budget.Reserve(s.run(frozen, stage.Layers, stage.Train))); err != nil {
		return nil, err
	}
	return s.blocks.Start(ctx, below, settings)
}

func (s *Stack) run(frozen, trained []nodes.Layer, c train.Config) memory.Run {
	return s.budget.Run(frozen, trained, cmp.Or(c.BatchSize, trainer.DefaultBatch))
}
