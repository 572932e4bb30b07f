package layerwise

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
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

	// build adds the part to a training graph, and declares its weights to the scope.
	build func(s *nodes.Scope, inputs gorgonia.Nodes, batch int) (*gorgonia.Node, error)
	// output returns the part's outputs under its present weights, in inference mode.
	output func(ctx context.Context) (*source, error)
}

// An objective is what a part is trained for.
type objective interface {
	// cost returns the loss, and whether the penalty that goes with it is of squared norms.
	cost(output, targets *gorgonia.Node) (loss *gorgonia.Node, squared bool, err error)
	targets(rows []int) *tensor.Dense
	// judge scores the part's outputs, and fills in the stage's figures.
	judge(ctx context.Context, outputs *source, result *model.Stage) (score, noise float64, err error)
}

const defaultBatch = 128

// train runs the epoch loop on a part, and returns what it achieved.
func (s *session) train(ctx context.Context, p *part, o objective, c train.Config, penalty float64) (result model.Stage, err error) {
	if !(penalty >= 0) || math.IsInf(penalty, 0) {
		return result, errors.Errorf("Penalty is %v, but must be finite and not negative", penalty)
	}
	if err := c.Check(); err != nil {
		return result, err
	}
	c.BatchSize = min(cmp.Or(p.fixedBatch, c.BatchSize, defaultBatch), len(s.training))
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
	output, isOutput := o.(*outputObjective)
	switch {
	case c.Patience > 0 && !result.Validated:
		err = errors.New("Patience does not apply without validation rows: set Holdout or Validation")
	case !isOutput && cmp.Or(p.fixedBatch, c.BatchSize) < 2:
		err = errors.New("a hidden loss compares the rows of a batch, so BatchSize must be at least 2")
	case isOutput && output.kind == SRS && c.BatchSize < 2:
		err = errors.New("the SRS loss compares the rows of a batch, so BatchSize must be at least 2")
	case !halt.Asked(s.Stop) && s.checkpoint != nil:
		err = s.checkpoint.attach(&problem, describe(problem, c, penalty, o))
	case halt.Asked(s.Stop) && isOutput && !p.trained:
		windUp(&problem, &c)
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
	score, _, err := judge()
	result.Kept = keptEpoch(result, score)
	if err == nil && !halt.Asked(s.Stop) {
		s.warnIfIdle(p, o, c, result)
	}
	return result, err
}

// keptEpoch finds the epoch whose weights have this score. Of several that tie, train.Run keeps the last.
func keptEpoch(stage model.Stage, score float64) int {
	for i, epoch := range slices.Backward(stage.Curve) {
		if !stage.Validated || epoch.Validation == score {
			return i + 1
		}
	}
	return -1
}

// problem builds the training graph.
func (s *session) problem(ctx context.Context, p *part, o objective, batch int, penalty float64) (train.Problem, error) {
	var (
		g       = gorgonia.NewGraph()
		buffers []*tensor.Dense
		targets = dense.Zeros(s.input.dtype, batch, s.outputs())
		weights = nodes.Training(g, 0)
		cost    *gorgonia.Node
	)
	err := replay.Build(func() (err error) {
		var inputs gorgonia.Nodes
		for i, input := range p.inputs {
			buffers = append(buffers, dense.Zeros(input.dtype, dense.Batch(batch+len(p.anchors), input.shape)...))
			inputs = append(inputs, replay.Variable(g, "input", buffers[i]))
		}
		output, err := p.build(weights, inputs, batch)
		if err != nil {
			return err
		}
		if len(weights.Learnables()) == 0 {
			return errors.New("it has no weights to train")
		}
		cost, err = penalizedCost(weights, o, output, replay.Variable(g, "targets", targets), penalty)
		return err
	})
	if err != nil {
		return train.Problem{}, err
	}
	rows := append(make([]int, batch), p.anchors...)
	seed, draw := s.seedFor(p.name), s.newDraw(s.training)
	stepsPerEpoch := (len(s.training) + batch - 1) / batch
	return train.Problem{
		Cost: cost, Weights: weights.Learnables(), Rows: len(s.training), Seed: seed, Trained: p.trained, Stop: s.Stop,
		Progress: func(progress train.Progress) { s.report(p.name, progress) },
		Feed: func(step int, picks []int) error {
			// Each epoch has another offset, so that rows of little weight get their turn.
			offset := rand.New(rand.NewPCG(seed, uint64(step/stepsPerEpoch))).Float64()
			for i := range batch {
				rows[i] = draw.row(picks[i%len(picks)], offset)
			}
			weights.Reseed(seed + uint64(step))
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

func penalizedCost(s *nodes.Scope, o objective, output, targets *gorgonia.Node, penalty float64) (*gorgonia.Node, error) {
	output, err := op.Flatten(output) // which makes a vector a column
	if err != nil {
		return nil, err
	}
	loss, squared, err := o.cost(output, targets)
	if err != nil || penalty == 0 {
		return loss, err
	}
	norms, err := s.Penalty(squared)
	if err != nil {
		return nil, err
	}
	return op.WeightedSum([]float64{1, penalty}, loss, norms)
}

// seedFor gives each stage a seed of its own that does not depend on what was tried before it.
func (s *session) seedFor(stage string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, s.Seed, stage))
	return binary.LittleEndian.Uint64(sum[:])
}

// describe identifies a run for a checkpoint: by its settings, its ops, and the weights that it starts from.
func describe(p train.Problem, c train.Config, penalty float64, o objective) string {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, p.Seed, c.Epochs, c.BatchSize, c.Rate, c.Patience, c.WeightDecay, penalty))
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
		if t, err := op.Tensor(n.Value()); err == nil && slices.Contains(p.Weights, n) {
			hash.Write(t.Raw)
		}
	}
	return string(hash.Sum(nil))
}
