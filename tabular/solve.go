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
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/train"
)

// pilotRows is how many rows are solved exactly where that must be quick: to choose among machines, or to wind up.
const pilotRows = 3000

// fewestCenters is what a large table has however little the memory.
const fewestCenters = 500

var errStopped = errors.New("stopped")

// exactRows returns how many rows the first machines are solved for: all, unless the table is large.
func (f *fitting) exactRows() int {
	if most := ridge.ExactRows[float32](f.room); f.training.len() > most {
		return min(most, pilotRows)
	}
	return f.training.len()
}

// solveExactly fits a machine to the first rows.
// It judges it on those, each left out in turn, unless some are held out.
func (f *fitting) solveExactly(ctx context.Context, m *machine, rows int) (err error) {
	f.report(m.name+", solving", train.Progress{Steps: rows})
	m.Solution, m.judged, err = f.problem(ctx, m.firstLayer, f.training.head(rows)).Exact(&f.cholesky)
	if err == nil && f.heldOut != nil {
		m.judged, err = f.predict(ctx, m, f.heldOut)
	}
	return err
}

// centers returns how many a machine of a large table has: as many as keep a pass over the rows affordable.
func (f *fitting) centers() int {
	const most, least, pairs = 6000, 1000, 1e9
	affordable := int(min(most, max(least, math.Round(pairs/float64(f.training.len())))))
	return min(affordable, f.training.len(), max(fewestCenters, ridge.MostUnknowns(f.room)-len(f.coding.codes)))
}

// solveOnCenters fits a machine to all the rows by conjugate gradients.
// If it is stopped before the first step, the machine stays as it was.
func (f *fitting) solveOnCenters(ctx context.Context, m *machine) error {
	f.cholesky = linalg.Cholesky[float32]{} // its memory is needed
	run, unknowns := memory.On(f.data), float64(f.centers()+len(f.coding.codes))
	run.Held += 8 * unknowns * unknowns
	if err := run.Check(f.Memory); err != nil {
		return err
	}
	d := &ridge.Descent[float32]{Problem: f.problem(ctx, m.firstLayer, f.training), State: f.saved.Descents[m.name]}
	d.Visit = func(done, most int) error {
		f.report(m.name+", solving", train.Progress{Step: done, Steps: most})
		if halt.Asked(f.Stop) {
			return errStopped
		}
		return nil
	}
	err := d.Start(f.centers())
	for err == nil && !d.Done() {
		if err = d.Step(); err == nil {
			f.saved.Descents[m.name] = d.State
			f.save()
		}
	}
	switch {
	case err != nil && !errors.Is(err, errStopped):
		return err
	case d.Steps > 0:
		m.Solution = d.Solution()
	case m.Alpha.Data == nil:
		return nil
	}
	m.judged, err = f.predict(ctx, m, f.judged)
	return err
}

// enlarge takes teams that have been solved for a sample.
// Of each that counts in their blend, it solves one machine for all the rows.
func (f *fitting) enlarge(ctx context.Context, pilots []*team) (teams []*team, err error) {
	leader := slices.MaxFunc(pilots, func(a, b *team) int { return cmp.Compare(a.share, b.share) })
	if f.heldOut == nil {
		f.judged = f.training.head(4 * f.centers()) // with many more rows than centres, few are fitted by chance
	}
	for _, t := range pilots {
		// Averaging tames the noise of a fit, of which there is little with many rows for each centre.
		if t != leader && (t.share < leader.share/2 || f.training.len() > 16*f.centers()) {
			continue
		}
		m, began := t.machines[0], time.Now()
		if err := f.solveOnCenters(ctx, m); err != nil {
			return nil, errors.Wrap(err, m.name)
		}
		t.machines, t.judged, t.duration = t.machines[:1], m.judged, t.duration+time.Since(began)
		teams = append(teams, t)
	}
	f.blend(teams)
	return teams, nil
}
