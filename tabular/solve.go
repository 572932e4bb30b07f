package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
)

// pilotRows is how many rows are solved exactly where that must be quick: to choose among machines, or to finish early.
const pilotRows = 3000

// fewestCenters is what a large table has however little the memory.
const fewestCenters = 500

func (r *run) isLarge(t *table) bool { return t.Len() > ridge.ExactRows[float32](r.room) }

// exactRows returns how many rows the first machines are solved for: all, unless the table is large.
func (r *run) exactRows(t *table) int {
	if r.isLarge(t) {
		return min(ridge.ExactRows[float32](r.room), pilotRows)
	}
	return t.Len()
}

// solveExactly fits a machine to the first rows. Unless some are held out, it scores it on those:
// each row or group left out in turn, or the later ones forecast from the earlier.
func (f *fitting) solveExactly(ctx context.Context, m *machine, rows int) (err error) {
	f.Step(m.name+", solving", 0, rows)
	t := f.training.head(rows)
	if t.times != nil {
		t = t.byTime()
	}
	p := f.problem(ctx, m.Layer, t)
	m.Solution, m.predicted, err = p.Exact(&f.cholesky)
	switch f.scored = cmp.Or(f.heldOut, t); {
	case err != nil:
	case f.heldOut != nil:
		m.predicted, err = f.predict(ctx, m, f.heldOut)
	case t.times != nil:
		f.forecast(m, t, p.Targets)
	}
	return err
}

// forecast scores a machine that has just been solved for a table in order of time.
func (f *fitting) forecast(m *machine, t *table, targets matrix) {
	dated := *t
	dated.groups = dense.Pick(f.data.Groups, t.rows)
	var scored, origins []int
	var predicted []float32
	for _, w := range dated.windows(f.Regime == holdout.LaterDates, f.firstOrigin()) {
		residuals := f.cholesky.Forecast(targets, w.origin, w.rows[len(w.rows)-1]+1)
		add(residuals, -1, targets.Band(w.origin, residuals.Rows))
		residuals.Scale(-1)
		for _, row := range w.rows {
			scored, origins, predicted = append(scored, row), append(origins, w.origin), append(predicted, residuals.Row(row-w.origin)...)
		}
	}
	if scored != nil {
		f.scored, f.past, f.origins, m.predicted = t.pick(scored), t, origins, simd.Dense(predicted, len(scored), t.Outputs)
	}
}

// centers returns how many a machine of a large table has: as many as keep a pass over the rows affordable.
func (r *run) centers(t *table) int {
	const most, least, pairs = 6000, 1000, 1e9
	affordable := int(min(most, max(least, math.Round(pairs/float64(t.Len())))))
	return min(affordable, t.Len(), max(fewestCenters, ridge.MostUnknowns(r.room)-len(r.coding.Codes)))
}

// solveOnCenters fits a machine to all the rows by conjugate gradients.
// If it is stopped before the first step, or fails numerically, the machine stays as it was.
func (f *fitting) solveOnCenters(ctx context.Context, m *machine) error {
	f.cholesky = linalg.Cholesky[float32]{} // its memory is needed
	d := &ridge.Descent[float32]{Problem: f.problem(ctx, m.Layer, f.training), State: f.checkpoint.State.Descents[m.name]}
	d.Weights = slices.Clone(d.Weights)
	for _, rows := range d.Groups { // rows that share their noise count for less, by the design effect
		for _, row := range rows {
			d.Weights[row] /= 1 + float64(len(rows)-1)*d.Shared
		}
	}
	d.Continue = func(done, most int) bool {
		f.Step(m.name+", solving", done, most)
		return !f.Stopped()
	}
	err := d.Run(f.centers(f.training), func() error {
		f.checkpoint.State.Descents[m.name] = d.State
		f.checkpoint.Changed()
		return nil
	})
	switch {
	case err != nil && f.doWithout(m, err) != nil:
		return err
	case d.Steps > 0:
		m.Solution = d.Solution()
	case m.Alpha.Data == nil:
		return nil
	}
	m.predicted, err = f.predict(ctx, m, f.scored)
	return err
}

// enlarge takes ensembles that have been solved for a sample.
// Of each that counts in their blend, it solves one machine for all the rows.
func (f *fitting) enlarge(ctx context.Context, pilots []*ensemble) (ensembles []*ensemble, err error) {
	leader := slices.MaxFunc(pilots, func(a, b *ensemble) int { return cmp.Compare(a.share, b.share) })
	// A table with groups or dates has several regimes to fit, so there a further ensemble must earn its time.
	alone := f.Regime != holdout.NewRows && f.score(leader.predicted).Loss < 1.01*f.score(mix(pilots)).Loss
	if f.heldOut == nil {
		f.scored, f.origins, f.honest = f.training.head(4*f.centers(f.training)), nil, false // with many more rows than centres, few are fitted by chance
	}
	for _, e := range pilots {
		// Averaging tames the noise of a fit, of which there is little with many rows for each centre.
		if e != leader && (alone || e.share < leader.share/2 || f.training.Len() > 16*f.centers(f.training)) {
			continue
		}
		m, began := e.machines[0], time.Now()
		if err := f.solveOnCenters(ctx, m); err != nil {
			return nil, errors.Wrap(err, m.name)
		}
		e.machines, e.predicted, e.duration = e.machines[:1], m.predicted, e.duration+time.Since(began)
		ensembles = append(ensembles, e)
	}
	f.blend(ensembles)
	return ensembles, nil
}

// refit solves a forecast's machines again, for all the rows: those that validated them are the ones that it needs most.
func (f *fitting) refit(ctx context.Context, ensembles []*ensemble) error {
	all := f.all.pick(f.all.at)
	all.groups, all.times = nil, nil
	if err := f.setTraining(ctx, all); err != nil {
		return err
	}
	taken := 0
	for i, e := range ensembles {
		if e.total.Data != nil {
			if err := f.subtract(ctx, ensembles[taken:i]); err != nil {
				return err
			}
			taken = i
		}
		for m := range sharesOfMachines([]*ensemble{e}) {
			m.name += ", all rows"
			solve := f.solveOnCenters
			if !f.isLarge(all) {
				solve = func(ctx context.Context, m *machine) error { return f.solveExactly(ctx, m, all.Len()) }
			}
			if err := solve(ctx, m); err != nil {
				return errors.Wrap(err, m.name)
			}
		}
	}
	return nil
}
