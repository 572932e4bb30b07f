package tabular

import (
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

type matrix = simd.Matrix[float32]

var zeros = simd.Zeros[float32]

// A table is some rows of a set, with what is to be learnt of each. Its weights have a mean of 1.
type table struct {
	x    *tensor.Dense // of the whole set
	rows []int
	task.Task
	// copies counts the rows that each stands for. A copy is no new evidence, but it says how common its kind of row is.
	copies []float64
	groups []int // numbered from 0 in order of appearance
	times  []float64
	// at holds each row's place in the table that this one was picked from, through any number of steps.
	at []int
}

// split returns the training rows and, if there are any, the rows that are held out. Each has its copies merged.
func (r *run) split(data *dataset.Set, rule holdout.Rule) (training, heldOut *table, err error) {
	s, err := rule.Split(data)
	if err != nil {
		return nil, nil, err
	}
	if rule.Validation != nil {
		heldOut, err = newTable(rule.Validation, s.Task, s.Validation, data.Len(), dense.Indices(rule.Validation.Len()))
	} else {
		heldOut, err = newTable(data, s.Task, s.Validation, 0, r.originals)
	}
	if err != nil {
		return nil, nil, err
	}
	if training, err = newTable(data, s.Task, s.Training, 0, r.originals); heldOut != nil {
		heldOut.x = dense.As(data.X.Dtype(), heldOut.x)
	}
	return training, heldOut, err
}

// newTable returns the table of some rows of a task, which has the set's from first on. It is nil for no rows.
func newTable(set *dataset.Set, all task.Task, rows []int, first int, originals []int) (*table, error) {
	x, err := dense.Contiguous(set.X)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	t, own := &table{x: x}, all.Select(rows)
	for i := range rows {
		rows[i] -= first
	}
	var kept []int
	for _, copies := range dense.Members(dense.Pick(originals, rows)) {
		own.Weights[copies[0]] = stat.Mean(dense.Pick(own.Weights, copies), nil)
		kept, t.copies = append(kept, copies[0]), append(t.copies, float64(len(copies)))
	}
	t.rows, t.Task, t.at = dense.Pick(rows, kept), own.Select(kept).Normalized(), dense.Indices(len(kept))
	t.groups, t.times = dense.Pick(set.Groups, t.rows), dense.Pick(set.Times, t.rows)
	for number, members := range dense.Members(t.groups) {
		for _, row := range members {
			t.groups[row] = number
		}
	}
	return t, nil
}

// pick returns the table of some rows.
func (t *table) pick(rows []int) *table {
	return &table{
		t.x, dense.Pick(t.rows, rows), t.Select(rows),
		dense.Pick(t.copies, rows), dense.Pick(t.groups, rows), dense.Pick(t.times, rows), dense.Pick(t.at, rows),
	}
}

// head returns the table of at most this many of the first rows.
func (t *table) head(n int) *table { return t.pick(dense.Indices(min(n, t.Len()))) }

// counted returns the task with each row weighted by its copies too, as new rows are expected to come.
func (t *table) counted() task.Task {
	counted := t.Task
	counted.Weights = floats.MulTo(make([]float64, t.Len()), t.Weights, t.copies)
	return counted.Normalized()
}

func (t *table) targets(s task.Scaling) matrix {
	return simd.CopyAs[float32](simd.Dense(t.Encode(s), t.Len(), t.Outputs))
}

// join returns the table with another's rows, if there is one, after its own. It has no groups or times.
func (t *table) join(other *table) *table {
	if other == nil {
		return t
	}
	both := &table{x: t.x, rows: slices.Concat(t.rows, other.rows), Task: t.Concat(other.Task)}
	if other.x != t.x {
		both.x = dense.Over(t.x.Dtype(), slices.Concat(t.x.Raw, other.x.Raw), dense.Len(t.x)+dense.Len(other.x), dense.RowSize(t.x))
		for i := t.Len(); i < both.Len(); i++ {
			both.rows[i] += dense.Len(t.x)
		}
	}
	return both
}
