package trainer

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// problem builds the training graph, and the function that feeds it.
func (t Trainer) problem(ctx context.Context, p *Part, o Objective, batch int, penalty float64) (train.Problem, error) {
	var (
		g       = gorgonia.NewGraph()
		buffers []*tensor.Dense
		targets = dense.Zeros(t.Input.Dtype, batch, t.Outputs)
		weights = nodes.Training(g, 0)
		cost    *gorgonia.Node
	)
	err := replay.Build(func() (err error) {
		var inputs gorgonia.Nodes
		for i, input := range p.Inputs {
			buffers = append(buffers, dense.Zeros(input.Dtype, dense.Batch(batch+len(p.CenterRows), input.Shape)...))
			inputs = append(inputs, replay.Variable(g, "input", buffers[i]))
		}
		output, err := p.Build(weights, inputs, batch)
		if err != nil {
			return err
		}
		if len(weights.Learnables()) == 0 {
			return errors.New("it has no weights to train")
		}
		cost, err = penalizedLoss(weights, o, output, replay.Variable(g, "targets", targets), penalty)
		return err
	})
	if err != nil {
		return train.Problem{}, err
	}
	// The rows behind centres are the same in each batch, so they are read once.
	fed, centers := make([]int, batch), make([]*tensor.Dense, len(p.Inputs))
	for i := 0; i < len(centers) && p.CenterRows != nil; i++ {
		if centers[i], err = p.Inputs[i].Gather(ctx, p.CenterRows); err != nil {
			return train.Problem{}, err
		}
	}
	seed, sampler := random.Seed(t.Seed, p.Name), t.Sampler(t.Training)
	mirrored := simd.Resize(&(*scope.State)(weights).Mirrored, batch)
	stepsPerEpoch := simd.CeilDiv(len(t.Training), batch)
	return train.Problem{
		Cost: cost, Weights: weights.Learnables(), Rows: len(t.Training), Seed: seed, Trained: p.Trained, Stop: t.Stop,
		Feed: func(step int, picks []int) error {
			// Each epoch has another offset, so that rows of little weight get their turn.
			offset := random.New(seed, random.Stream(step/stepsPerEpoch)).Float64()
			for i := range batch {
				fed[i] = sampler.Row(picks[i%len(picks)], offset)
				// Two epochs then show both views of every image, which trains faster than chance does.
				mirrored[i] = (random.Mix(seed, uint64(fed[i]))+uint64(step/stepsPerEpoch))%2 == 0
			}
			weights.Reseed(seed + uint64(step))
			copy(targets.Raw, o.Targets(fed).Raw)
			for i, input := range p.Inputs {
				if err := input.Read(ctx, buffers[i].Raw[:batch*input.RowBytes()], fed); err != nil {
					return err
				}
				if centers[i] != nil {
					copy(buffers[i].Raw[batch*input.RowBytes():], centers[i].Raw)
				}
			}
			return nil
		},
	}, nil
}

func penalizedLoss(s *nodes.Scope, o Objective, output, targets *gorgonia.Node, penalty float64) (*gorgonia.Node, error) {
	output, err := op.Flatten(output) // which makes a vector a column
	if err != nil {
		return nil, err
	}
	loss, err := o.Loss(output, targets)
	if err != nil || penalty == 0 {
		return loss, err
	}
	norms, err := s.Penalty(!o.Traits().PlainNorms)
	if err != nil {
		return nil, err
	}
	return op.WeightedSum([]float64{1, penalty}, loss, norms)
}
