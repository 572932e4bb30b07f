package layerwise

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/internal/replay"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A part is what one stage trains, be it layers or a piece of a user's graph.
type part struct {
	name   string
	inputs []*source
	// anchors are rows that follow every batch into the inputs, and are dropped before the output.
	anchors []int
	// fixedBatch is the batch size of a user's graph, or 0.
	fixedBatch int
	trained    bool

	build func(inputs gorgonia.Nodes, batch int) (*subgraph, error)
	// output returns the part's outputs under its present weights, in inference mode.
	output func(ctx context.Context) (*source, error)
}

// A subgraph is a part, built for training.
type subgraph struct {
	output  *gorgonia.Node
	weights gorgonia.Nodes
	penalty func(squared bool) (*gorgonia.Node, error)
	reseed  func(seed uint64)
}

// An objective is what a part is trained for.
type objective interface {
	// cost returns the loss, and whether the penalty that goes with it is of squared norms.
	cost(output, targets *gorgonia.Node) (loss *gorgonia.Node, squared bool, err error)
	targets(rows []int) *tensor.Dense
	// judge scores the part's outputs, and fills in the stage's figures.
	judge(ctx context.Context, outputs *source, result *model.Stage) (score, noise float64, err error)
}

// windUpSteps is how long an output layer may still train once the user has asked to stop.
const windUpSteps = 300

// train runs the epoch loop on a part, and returns what it achieved.
func (s *session) train(ctx context.Context, p *part, o objective, c train.Config, penalty float64) (result model.Stage, err error) {
	if !(penalty >= 0) || math.IsInf(penalty, 0) {
		return result, errors.Errorf("Penalty is %v, but must be finite and not negative", penalty)
	}
	if err := c.Check(); err != nil {
		return result, err
	}
	c.BatchSize = min(cmp.Or(p.fixedBatch, c.BatchSize, 128), len(s.training))
	problem, err := s.problem(ctx, p, o, cmp.Or(p.fixedBatch, c.BatchSize), penalty)
	if err != nil {
		return result, err
	}
	result = model.Stage{Name: p.name, Validated: len(s.validation) > 0}
	judge := func() (score, noise float64, err error) {
		outputs, err := p.output(ctx)
		if err != nil {
			return 0, 0, err
		}
		return o.judge(ctx, outputs, &result)
	}
	if result.Validated {
		problem.Validate = judge
	}
	_, isOutput := o.(*outputObjective)
	switch {
	case c.Patience > 0 && !result.Validated:
		err = errors.New("Patience does not apply without validation rows: set Holdout or Validation")
	case !isOutput && cmp.Or(p.fixedBatch, c.BatchSize) < 2:
		err = errors.New("a hidden loss compares the rows of a batch, so BatchSize must be at least 2")
	case !halt.Asked(s.Stop) && s.checkpoint != nil:
		err = s.checkpoint.attach(&problem, describe(problem, c, penalty, o))
	case halt.Asked(s.Stop) && isOutput && !p.trained:
		problem.Stop, problem.Rows = nil, min(problem.Rows, windUpSteps*c.BatchSize)
		c.Epochs = min(cmp.Or(c.Epochs, windUpSteps), windUpSteps*c.BatchSize/problem.Rows)
	}
	if err != nil {
		return result, err
	}
	curve, err := train.Run(ctx, problem, c)
	if err != nil {
		return result, err
	}
	for _, epoch := range curve {
		result.Curve = append(result.Curve, model.Epoch(epoch))
	}
	_, _, err = judge()
	return result, err
}

// problem builds the training graph.
func (s *session) problem(ctx context.Context, p *part, o objective, batch int, penalty float64) (train.Problem, error) {
	var (
		buffers []*tensor.Dense
		targets = dense.Zeros(s.input.dtype, batch, s.outputs())
		built   *subgraph
		cost    *gorgonia.Node
	)
	err := replay.Build(func() (err error) {
		g := gorgonia.NewGraph()
		var inputs gorgonia.Nodes
		for i, input := range p.inputs {
			buffers = append(buffers, dense.Zeros(input.dtype, dense.Batch(batch+len(p.anchors), input.shape)...))
			inputs = append(inputs, replay.Variable(g, "input", buffers[i]))
		}
		if built, err = p.build(inputs, batch); err != nil {
			return err
		}
		if len(built.weights) == 0 {
			return errors.New("it has no weights to train")
		}
		cost, err = built.cost(o, replay.Variable(g, "targets", targets), penalty)
		return err
	})
	if err != nil {
		return train.Problem{}, err
	}
	rows := append(make([]int, batch), p.anchors...)
	seed := s.seedFor(p.name)
	return train.Problem{
		Cost: cost, Weights: built.weights, Rows: len(s.training), Seed: seed, Trained: p.trained, Stop: s.Stop,
		Progress: func(progress train.Progress) { s.report(p.name, progress) },
		Feed: func(step int, picks []int) error {
			for i := range batch {
				rows[i] = s.training[picks[i%len(picks)]]
			}
			built.reseed(seed + uint64(step))
			copy(targets.Raw, o.targets(rows[:batch]).Raw)
			for i, input := range p.inputs {
				if err := input.read(ctx, buffers[i].Raw, rows); err != nil {
					return err
				}
			}
			return nil
		},
	}, nil
}

func (b *subgraph) cost(o objective, targets *gorgonia.Node, penalty float64) (*gorgonia.Node, error) {
	output, err := ops.Flatten(b.output)
	if err != nil {
		return nil, err
	}
	loss, squared, err := o.cost(output, targets)
	if err != nil || penalty == 0 {
		return loss, err
	}
	norms, err := b.penalty(squared)
	if err != nil {
		return nil, err
	}
	return ops.WeightedSum([]float64{1, penalty}, loss, norms)
}

// seedFor gives each stage a seed of its own that does not depend on what was tried before it.
func (s *session) seedFor(stage string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, s.Seed, stage))
	return binary.LittleEndian.Uint64(sum[:])
}

// describe identifies a run for a checkpoint: by its settings, its ops, and the weights that it starts from.
func describe(p train.Problem, c train.Config, penalty float64, o objective) string {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, p.Seed, c.Epochs, c.BatchSize, c.Rate, c.Patience, penalty))
	if c.Solver != nil {
		hash.Write(fmt.Appendf(nil, "%T", c.Solver()))
	}
	if c.Schedule != nil {
		hash.Write(fmt.Append(nil, c.Schedule(0, 10000), c.Schedule(3000, 10000), c.Schedule(9000, 10000)))
	}
	hash.Write(o.targets([]int{0}).Raw)
	if hidden, ok := o.(*hiddenObjective); ok {
		near, _ := hidden.kernel.At(0.01)
		far, _ := hidden.kernel.At(100)
		hash.Write(fmt.Append(nil, near, far))
	}
	for _, n := range replay.Below(nil, p.Cost) {
		hash.Write(fmt.Append(nil, n.Op(), n.Shape()))
		if t, err := replay.Tensor(n.Value()); err == nil && slices.Contains(p.Weights, n) {
			hash.Write(t.Raw)
		}
	}
	return string(hash.Sum(nil))
}
