package tabular

import (
	"cmp"
	"context"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gorgonia.org/tensor"
)

type matrix = simd.Matrix[float32]

var zeros = simd.Zeros[float32]

// A table is some rows of a set, with what is to be learnt of each. Its weights include the classes', and have a mean of 1.
type table struct {
	x    *tensor.Dense // of the whole set
	rows []int
	task.Task
}

// split returns the training rows and, if there are any, the rows that are held out.
func split(data *dataset.Set, rule holdout.Rule, classWeights []float64) (training, heldOut *table, err error) {
	s, err := rule.Split(data)
	if err = cmp.Or(err, s.CheckClassWeights(classWeights)); err != nil {
		return nil, nil, err
	}
	take := func(set *dataset.Set, rows []int, first int) (*table, error) {
		x, err := dense.Contiguous(set.X)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		t := &table{x: dense.As(data.X.Dtype(), x), Task: s.Select(rows).Weighted(classWeights).Normalized()}
		for _, row := range rows {
			t.rows = append(t.rows, row-first)
		}
		return t, nil
	}
	if training, err = take(data, s.Training, 0); err != nil {
		return nil, nil, err
	}
	if rule.Validation != nil {
		heldOut, err = take(rule.Validation, s.Validation, data.Len())
	} else {
		heldOut, err = take(data, s.Validation, 0)
	}
	return training, heldOut, err
}

// head returns the table of at most this many of the first rows.
func (t *table) head(n int) *table {
	n = min(n, t.Len())
	return &table{t.x, t.rows[:n], t.Select(dense.Indices(n))}
}

func (t *table) targets(s task.Scaling) matrix {
	return simd.CopyAs[float32](simd.Dense(t.Encode(s), t.Len(), t.Outputs))
}

// codes returns the centred codes of some rows.
func (t *table) codes(ctx context.Context, c *coding.Coding, from, to int) (matrix, error) {
	return c.Apply(ctx, dense.Select(t.x, t.rows[from:to]))
}
