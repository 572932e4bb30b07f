package layerwise

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

// markedPairs presents pairs as the rows of a session, so that the one epoch loop batches, validates and resumes them.
// A pair's target is 1 if it is marked the same, and otherwise 0.
type markedPairs struct {
	session *session
	pairs   []Pair
}

// mostJudgedPairs bounds the work of validating after each epoch.
const mostJudgedPairs = 10000

// newMarkedPairs takes pairs of the rows of a session.
func newMarkedPairs(rows *session, pairs []Pair) (*markedPairs, error) {
	if err := checkPairs(pairs, rows.rows); err != nil {
		return nil, err
	}
	s := &session{
		Options: rows.Options, input: rows.input, checkpoint: rows.checkpoint,
		rows: len(pairs), weights: slices.Repeat([]float64{1}, len(pairs)), targets: make([]float64, len(pairs)),
	}
	for i, pair := range pairs {
		if pair.Same {
			s.targets[i] = 1
		}
	}
	m := &markedPairs{s, pairs}
	return m, m.split(rows)
}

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

// split validates on the pairs that have a held-out row. Pairs held out at random would be of rows that training has seen.
func (m *markedPairs) split(rows *session) error {
	s, held := m.session, make([]bool, rows.rows)
	for _, row := range rows.validation {
		held[row] = true
	}
	order := rand.New(rand.NewPCG(s.Seed, 4)).Perm(len(m.pairs))
	for _, i := range order {
		if held[m.pairs[i].A] || held[m.pairs[i].B] {
			s.validation = append(s.validation, i)
		} else {
			s.training = append(s.training, i)
		}
	}
	s.validation = s.validation[:min(len(s.validation), mostJudgedPairs)]
	switch {
	case m.hasBothKinds(s.training) && m.hasBothKinds(s.validation):
	case s.Holdout > 0:
		return errors.Errorf("a Holdout of %d rows leaves training or validation without pairs of both kinds", s.Holdout)
	default:
		s.training, s.validation = order, nil
	}
	return nil
}

func (m *markedPairs) hasBothKinds(some []int) bool {
	return slices.ContainsFunc(some, func(i int) bool { return m.pairs[i].Same != m.pairs[some[0]].Same })
}

// rowsOf returns the two rows of each of some pairs, a pair after another.
func rowsOf(pairs []Pair, some []int) []int {
	rows := make([]int, 0, 2*len(some))
	for _, i := range some {
		rows = append(rows, pairs[i].A, pairs[i].B)
	}
	return rows
}

// twinned returns a part that runs p on both rows of each pair. Its output in training has a row for each of those rows.
func (m *markedPairs) twinned(p *part) *part {
	twin, pairs, below := *p, slices.Clone(m.pairs), p.inputs[0]
	// The anchors travel two by two, as further pairs. An odd one goes twice.
	twin.anchors = nil
	for two := range slices.Chunk(p.anchors, 2) {
		twin.anchors = append(twin.anchors, len(pairs))
		pairs = append(pairs, Pair{A: two[0], B: two[len(two)-1]})
	}
	both := &source{dtype: below.dtype, shape: []int{2 * dense.Size(below.shape)}}
	both.read = func(ctx context.Context, dst []byte, some []int) error {
		return below.read(ctx, dst, rowsOf(pairs, some))
	}
	twin.inputs = []*source{both}
	twin.build = func(s *nodes.Scope, in gorgonia.Nodes, batch int) (*gorgonia.Node, error) {
		rows, err := op.Reshape(in[0], dense.Batch(2*in[0].Shape()[0], below.shape)...)
		if err != nil {
			return nil, err
		}
		return p.build(s, gorgonia.Nodes{rows}, 2*batch)
	}
	return &twin
}
