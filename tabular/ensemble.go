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
	"github.com/mercer/mercer/internal/random"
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

	machines  []*machine
	predicted matrix  // for the scored rows
	share     float32 // in the blend
	total     matrix  // for one that adds to those before it, their blend with it
	duration  time.Duration
}

func (f *fitting) ensembles() []*ensemble {
	if f.training.Len() <= metric.SmallTable {
		return []*ensemble{
			{name: "columns", size: 3, method: metric.ByColumns},
			{name: "directions", size: 3, method: metric.ByDirections},
			{name: "values", size: 3, method: metric.ByValues},
		}
	}
	return []*ensemble{{name: "columns", size: 1, method: metric.ByColumns}, {name: "directions", size: 2, method: metric.ByDirections}}
}

// inFold reports whether a training row is kept from a machine's metric.
func (e *ensemble) inFold(machine, row int) bool { return e.size > 1 && row%e.size == machine }

// train adds machines to an ensemble, each solved exactly. Once stopped it adds none, unless one is needed for there to be a model.
func (f *fitting) train(ctx context.Context, e *ensemble, needed bool) error {
	began, rows := time.Now(), f.exactRows()
	defer func() { e.duration += time.Since(began) }()
	for i := range e.size {
		spare := !needed || i > 0
		if spare && f.Stopped() {
			break
		}
		m := &machine{name: fmt.Sprint(e.name, " ", i+1)}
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
	rows := slices.DeleteFunc(dense.Indices(f.sample.Rows), func(row int) bool { return e.inFold(i, row) })
	m.Layer, err = e.method(ctx, metric.Sample{
		Name: m.name, Monitor: f.Monitor, Rand: random.New(random.Seed(f.seed, m.name), random.Sample), Cholesky: &f.cholesky,
		Coding: f.coding, Codes: f.sample.Select(rows), Targets: f.targets.Select(rows), Weights: f.training.Select(rows).Weights,
		All: f.sample, TableRows: f.training.Len(),
	})
	if err == nil && !f.Stopped() {
		f.checkpoint.State.Metrics[m.name] = m.Layer
		f.checkpoint.Changed()
	}
	return err
}

// average sets the ensemble's predictions to the mean of its machines', but for a training row that is in one's fold.
func (e *ensemble) average(training bool) {
	e.predicted = zeros(e.machines[0].predicted.Rows, e.machines[0].predicted.Cols)
	for _, m := range e.machines {
		add(e.predicted, 1/float32(len(e.machines)), m.predicted)
	}
	for i, m := range e.machines {
		for row := range e.predicted.Rows {
			if training && e.inFold(i, row) {
				copy(e.predicted.Row(row), m.predicted.Row(row))
			}
		}
	}
}

// add adds a multiple of m to sum.
func add(sum matrix, times float32, m matrix) {
	simd.For[float32]().Combine(sum.Data, 1, sum.Data, times, m.Data)
}
