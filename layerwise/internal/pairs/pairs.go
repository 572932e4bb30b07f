// Package pairs trains hidden layers from pairs of rows that are labelled the same or different, and clusters their output.
package pairs

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

// A Pair is a layerwise.Pair.
type Pair struct {
	A, B int
	Same bool
}

// A Trainer presents pairs as the rows of a fit, so that the one epoch loop batches, validates and resumes them.
// A pair's target is 1 if it is labelled the same, and otherwise 0.
type Trainer struct {
	examples trainer.Trainer
	pairs    []Pair
}

// New takes pairs of a trainer's rows. It validates on the pairs that have a held-out row, since pairs held out at random
// would be of rows that training has seen. If that leaves too few, it validates on none, unless holdout asked for rows.
func New(t trainer.Trainer, pairs []Pair, holdout int) (*Trainer, error) {
	const mostValidationPairs = 10000 // which bounds the work after each epoch
	if err := checkPairs(pairs, t.Len()); err != nil {
		return nil, err
	}
	held := make([]bool, t.Len())
	for _, row := range t.Validation {
		held[row] = true
	}
	d := &rows.Data{Input: t.Input, Seed: t.Seed}
	d.Task = task.Task{Outputs: 1, Targets: make([]float64, len(pairs)), Weights: slices.Repeat([]float64{1}, len(pairs))}
	order := random.New(t.Seed, random.Pairs).Perm(len(pairs))
	for _, i := range order {
		if pairs[i].Same {
			d.Targets[i] = 1
		}
		if !held[pairs[i].A] && !held[pairs[i].B] {
			d.Training = append(d.Training, i)
		} else if len(d.Validation) < mostValidationPairs {
			d.Validation = append(d.Validation, i)
		}
	}
	bothKinds := func(some []int) bool {
		return slices.ContainsFunc(some, func(i int) bool { return pairs[i].Same != pairs[some[0]].Same })
	}
	if !bothKinds(d.Training) || !bothKinds(d.Validation) {
		if holdout > 0 {
			return nil, setting.Errorf("{Holdout} is %d, which leaves training or validation without pairs of both kinds", holdout)
		}
		d.Training, d.Validation = order, nil
	}
	t.Data = d
	return &Trainer{t, pairs}, nil
}

// Len returns the number of pairs that are trained on.
func (t *Trainer) Len() int { return len(t.examples.Training) }

func checkPairs(pairs []Pair, rows int) error {
	same := 0
	for i, pair := range pairs {
		switch {
		case min(pair.A, pair.B) < 0 || max(pair.A, pair.B) >= rows:
			return errors.Errorf("pair %d is of rows %d and %d, but the data's rows run from 0 to %d",
				i, pair.A, pair.B, rows-1)
		case pair.A == pair.B:
			return errors.Errorf("pair %d is of row %d and itself", i, pair.A)
		case pair.Same:
			same++
		}
	}
	if same == 0 || same == len(pairs) {
		return errors.Errorf("%d pairs are marked the same and %d different, but training needs both kinds", same, len(pairs)-same)
	}
	return nil
}

// rowsOf returns the two rows of each of some pairs, a pair after another.
func rowsOf(pairs []Pair, some []int) []int {
	rows := make([]int, 0, 2*len(some))
	for _, i := range some {
		rows = append(rows, pairs[i].A, pairs[i].B)
	}
	return rows
}

// siamese returns a part that runs p on both rows of each pair. Its output in training has a row for each of those rows.
func (t *Trainer) siamese(p *trainer.Part) *trainer.Part {
	twin, pairs, below := *p, slices.Clone(t.pairs), p.Inputs[0]
	// The rows behind any centres travel two by two, as further pairs. An odd one goes twice.
	twin.CenterRows = nil
	for two := range slices.Chunk(p.CenterRows, 2) {
		twin.CenterRows = append(twin.CenterRows, len(pairs))
		pairs = append(pairs, Pair{A: two[0], B: two[len(two)-1]})
	}
	both := &rows.Source{Dtype: below.Dtype, Shape: []int{2 * dense.Size(below.Shape)}}
	both.Read = func(ctx context.Context, dst []byte, some []int) error {
		return below.Read(ctx, dst, rowsOf(pairs, some))
	}
	twin.Inputs = []*rows.Source{both}
	twin.Build = func(s *nodes.Scope, in gorgonia.Nodes, batch int) (*gorgonia.Node, error) {
		each, err := op.Reshape(in[0], dense.Batch(2*in[0].Shape()[0], below.Shape)...)
		if err != nil {
			return nil, err
		}
		return p.Build(s, gorgonia.Nodes{each}, 2*batch)
	}
	return &twin
}
