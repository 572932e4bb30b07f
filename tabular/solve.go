package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
)

// pilotRows is how many rows are solved exactly where that must be quick: to choose among machines, or to finish early.
const pilotRows = 3000

// fewestCenters is what a large table has however little the memory.
const fewestCenters = 500

// exactRows returns how many rows the first machines are solved for: all, unless the table is large.
func (f *fitting) exactRows() int {
	if most := ridge.ExactRows[float32](f.room); f.training.Len() > most {
		return min(most, pilotRows)
	}
	return f.training.Len()
}

// solveExactly fits a machine to the first rows.
// It scores it on those, each left out in turn, unless some are held out.
func (f *fitting) solveExactly(ctx context.Context, m *machine, rows int) (err error) {
	f.Step(m.name+", solving", 0, rows)
	m.Solution, m.predicted, err = f.problem(ctx, m.Layer, f.training.head(rows)).Exact(&f.cholesky)
	if err == nil && f.heldOut != nil {
		m.predicted, err = f.predict(ctx, m, f.heldOut)
	}
	return err
}

// centers returns how many a machine of a large table has: as many as keep a pass over the rows affordable.
func (f *fitting) centers() int {
	const most, least, pairs = 6000, 1000, 1e9
	affordable := int(min(most, max(least, math.Round(pairs/float64(f.training.Len())))))
	return min(affordable, f.training.Len(), max(fewestCenters, ridge.MostUnknowns(f.room)-len(f.coding.Codes)))
}

// solveOnCenters fits a machine to all the rows by conjugate gradients.
// If it is stopped before the first step, or fails numerically, the machine stays as it was.
func (f *fitting) solveOnCenters(ctx context.Context, m *machine) error {
	f.cholesky = linalg.Cholesky[float32]{} // its memory is needed
	d := &ridge.Descent[float32]{Problem: f.problem(ctx, m.Layer, f.training), State: f.checkpoint.State.Descents[m.name]}
	d.Continue = func(done, most int) bool {
		f.Step(m.name+", solving", done, most)
		return !f.Stopped()
	}
	err := d.Run(f.centers(), func() error {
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
	if f.heldOut == nil {
		f.scored, f.honest = f.training.head(4*f.centers()), false // with many more rows than centres, few are fitted by chance
	}
	for _, e := range pilots {
		// Averaging tames the noise of a fit, of which there is little with many rows for each centre.
		if e != leader && (e.share < leader.share/2 || f.training.Len() > 16*f.centers()) {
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
