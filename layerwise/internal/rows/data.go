package rows

import (
	"context"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/internal/task"
	"gorgonia.org/tensor"
)

// Data is the rows of one fit, with what is to be learnt of each.
type Data struct {
	holdout.Split
	Input  *Source
	Bytes  int64 // that the input holds
	Schema *dataset.Schema
	Seed   uint64
	// method says how the validation rows were set aside, to stand for rows of the regime.
	regime holdout.Regime
	method string
	groups []int
	times  []float64

	Scaling task.Scaling // of a regression's targets

	// Exact makes centres of the training rows themselves. Prepared is where rows otherwise find their neighbours.
	Exact    bool
	Prepared *Source
	distinct func() []int // training rows
	crowds   [][]int
	settled  int // how many of the crowds are in use
}

// New splits data by a rule, and offers its rows in the precision dt.
func New(data *dataset.Set, rule holdout.Rule, dt tensor.Dtype) (*Data, error) {
	split, err := rule.Split(data)
	if err != nil {
		return nil, err
	}
	d := &Data{Split: split, Schema: data.Schema, Seed: rule.Seed}
	if d.regime, d.method = rule.Method(data); rule.Validation == nil {
		d.groups, d.times = data.Groups, data.Times
	}
	var blocks []*tensor.Dense
	for _, set := range []*dataset.Set{data, rule.Validation} {
		if set == nil {
			continue
		}
		x, err := dense.Stored(set.X)
		if err != nil {
			return nil, err
		}
		if !dense.HoldsLevels(x) {
			x = dense.As(dt, x)
		}
		blocks, d.Bytes = append(blocks, x), d.Bytes+int64(len(x.Raw))
	}
	d.distinct = func() []int { return privacy.Distinct(blocks[0], d.Training, data.Copies()) }
	d.Input = d.withMeans(Stored(dt, blocks...))
	if d.Prepared = d.Input; d.Classes == nil {
		d.Scaling = d.Select(d.Training).Scaling()
	} else {
		d.coverClasses()
	}
	return d, nil
}

// Encoded returns some rows' scaled targets, or their one-hot classes.
func (d *Data) Encoded(rows []int) []float64 { return d.Select(rows).Encode(d.Scaling) }

// Validated scores the predictions of the validation rows.
func (d *Data) Validated(predicted []float64) holdout.Validation {
	rows := d.Validation
	return d.regime.Validation(d.method, metrics.Batch{Task: d.Select(rows), Predicted: predicted, Groups: dense.Pick(d.groups, rows), Times: dense.Pick(d.times, rows)})
}

// Tensor returns rows of outputs in the data's precision.
func (d *Data) Tensor(outputs []float64) *tensor.Dense {
	return dense.From(d.Input.Dtype, outputs, len(outputs)/d.Outputs, d.Outputs)
}

// Subset returns some rows as a set.
func (d *Data) Subset(ctx context.Context, rows []int) (*dataset.Set, error) {
	x, err := d.Input.Gather(ctx, rows)
	set := d.Select(rows).Set(x)
	set.Schema, set.Groups, set.Times = d.Schema, dense.Pick(d.groups, rows), dense.Pick(d.times, rows)
	return set, err
}

// AbsentClass returns a class that no training row has, if there is one.
func (d *Data) AbsentClass() (name string, found bool) {
	if class := slices.Index(d.Select(d.Training).ClassTotals(), 0); class >= 0 {
		return d.Classes[class], true
	}
	return "", false
}
