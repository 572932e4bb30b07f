package tabular

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/metric"
	"github.com/mercer/mercer/train"
)

// An ensemble is machines whose metrics are learnt in the same way, and whose predictions are averaged.
//
// Leaving a row out of the solve does not take it out of the metric, which can fit noise too. So each of several
// machines learns its metric without a fold of the rows, and alone predicts that fold when it is scored.
type ensemble struct {
	name   string
	size   int
	method metric.Method
	trend  trend
	apart  bool // see metric.Sample

	machines  []*machine
	predicted matrix  // for the scored rows
	share     float32 // in the blend
	total     matrix  // for one that adds to those before it, their blend with it
	duration  time.Duration
}

func (f *fitting) ensembles() []*ensemble {
	small, size := f.training.Len() <= metric.SmallTable, 1
	if small {
		size = 3
	}
	columns, directions, values := metric.ByColumns, metric.ByDirections, metric.ByValues
	switch forecast := f.training.times != nil && f.drifts != nil; {
	case f.Regime == holdout.NewGroups:
		t, ofValues := fitted, fitted
		if forecast {
			t, ofValues = level, slope
		}
		if f.heldOut == nil { // a metric that has seen a group gives it away, however many rows there are
			size = max(size, 2)
		}
		return []*ensemble{
			{name: "columns", size: size, method: columns, trend: t},
			{name: "values", size: size, method: values, trend: ofValues},
			{name: "groups", size: size, method: values, trend: t, apart: true},
		}
	case forecast:
		return []*ensemble{
			{name: "level", size: size, method: columns, trend: level},
			{name: "steady", size: size, method: columns},
			{name: "slope", size: size, method: values, trend: slope},
			{name: "surface", size: size, method: columns, trend: surface},
		}
	case small:
		return []*ensemble{
			{name: "columns", size: 3, method: columns, trend: fitted},
			{name: "directions", size: 3, method: directions, trend: fitted},
			{name: "values", size: 3, method: values, trend: fitted},
		}
	}
	return []*ensemble{{name: "columns", size: 1, method: columns, trend: fitted}, {name: "directions", size: 2, method: directions, trend: fitted}}
}

// inFold reports whether a training row is kept from a machine's metric. So is all its group.
func (f *fitting) inFold(e *ensemble, machine, row int) bool {
	if groups := f.training.groups; groups != nil {
		row = groups[row]
	}
	return e.size > 1 && row%e.size == machine
}

// machineName tells a machine from those of the other regimes, in the checkpoint and in progress.
func (f *fitting) machineName(e *ensemble, i int) string {
	if f.Regime == holdout.NewRows {
		return fmt.Sprint(e.name, " ", i+1)
	}
	return fmt.Sprint(e.name, " ", i+1, " for ", f.Regime)
}

// train adds machines to an ensemble, each solved exactly. Once stopped it adds none, unless one is needed for there to be a model.
func (f *fitting) train(ctx context.Context, e *ensemble, needed bool) error {
	began, rows := time.Now(), f.exactRows(f.training)
	defer func() { e.duration += time.Since(began) }()
	for i := range e.size {
		spare := !needed || i > 0
		if spare && f.Stopped() {
			break
		}
		m := &machine{name: f.machineName(e, i)}
		err := f.learnMetric(ctx, m, e, i)
		if err == nil && f.Stopped() {
			if spare {
				break
			}
			rows = min(rows, pilotRows)
		}
		if err == nil {
			err = f.solveExactly(ctx, m, rows)
		}
		switch {
		case err == nil:
			e.machines = append(e.machines, m)
		case spare:
			return f.doWithout(m, err)
		default:
			return errors.Wrap(err, m.name)
		}
	}
	return nil
}

// doWithout turns the numerical failure of a machine that the model can do without into a warning. Any other error stands.
func (f *fitting) doWithout(m *machine, err error) error {
	if !errors.Is(err, linalg.ErrIndefinite) && !errors.Is(err, train.ErrDiverged) {
		return errors.Wrap(err, m.name)
	}
	f.Warn(m.name, errors.Wrap(err, "the model goes on without this fit"))
	return nil
}

func (f *fitting) learnMetric(ctx context.Context, m *machine, e *ensemble, i int) (err error) {
	var known bool
	if m.Layer, known = f.checkpoint.State.Metrics[m.name]; known {
		return nil
	}
	rows := slices.DeleteFunc(dense.Indices(f.sample.Rows), func(row int) bool { return f.inFold(e, i, row) })
	if len(rows) == 0 { // there is one group
		rows = dense.Indices(f.sample.Rows)
	}
	sample := f.sampleFor(m.name, f.view(e.trend), rows)
	sample.Apart = e.apart
	m.Layer, err = e.method(ctx, sample)
	if err == nil && !f.Stopped() {
		f.checkpoint.State.Metrics[m.name] = m.Layer
		f.checkpoint.Changed()
	}
	return err
}

// sampleFor returns some of the sampled rows, for a metric to be learnt from.
func (f *fitting) sampleFor(name string, view *coding.Coding, rows []int) metric.Sample {
	return metric.Sample{
		Name: name, Monitor: f.Monitor, Rand: random.New(random.Seed(f.options.Seed, name), random.Sample), Cholesky: &f.cholesky,
		Coding: view, Codes: f.sample.Select(rows), Targets: f.targets.Select(rows), Weights: dense.Pick(f.training.Weights, rows),
		Groups: dense.Pick(f.training.groups, rows), All: f.sample, TableRows: f.training.Len(),
	}
}

// average sets the ensemble's predictions to the mean of its machines', but for a training row that is in one's fold.
func (f *fitting) average(e *ensemble) {
	e.predicted = zeros(e.machines[0].predicted.Rows, e.machines[0].predicted.Cols)
	for _, m := range e.machines {
		add(e.predicted, 1/float32(len(e.machines)), m.predicted)
	}
	for i, m := range e.machines {
		for row := range e.predicted.Rows {
			if f.heldOut == nil && f.inFold(e, i, f.scored.at[row]) {
				copy(e.predicted.Row(row), m.predicted.Row(row))
			}
		}
	}
}

// add adds a multiple of m to sum.
func add(sum matrix, times float32, m matrix) {
	simd.For[float32]().Combine(sum.Data, 1, sum.Data, times, m.Data)
}
