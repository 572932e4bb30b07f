package tabular

import (
	"cmp"
	"context"
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/glm"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// A machine compares a row with its centres, under a metric.
type machine struct {
	metric.Layer
	name string
	folds
	joint bool

	centers glm.Points
	levels  []int // see pool
	design  *glm.Design
	// unexplained is the variance that the kernel has beyond what the centres can express.
	unexplained float64
	loss        float64 // of its least-squares fit
}

func (m *machine) radial(codes matrix) matrix { return compute.Product(codes.N(), m.Projection.T()) }

func (m *machine) linear(codes matrix) matrix {
	used := coding.Used(m.Linear)
	return coding.Columns(codes, used).ScaledColumns(dense.Pick(m.Linear, used))
}

// solve fits a machine by least squares. It fits it again under the logistic loss if there are classes, or else if it is joint.
func (f *fitting) solve(ctx context.Context, m *machine) ([]*member, error) {
	const hopeless = 2 // times a machine's loss, at which the additive terms would add nothing to it
	defer func() {
		m.design.Close()
		m.design, m.folds = nil, folds{held: m.held}
	}()
	s, err := f.chooseCenters(ctx, m)
	if err != nil {
		return nil, err
	}
	m.loss, f.leader, f.variance = s.best.Loss, cmp.Or(f.leader, m), min(f.variance, s.best.Loss/float64(f.width()))
	fits, name := []*member{s.member("", m)}, ", logistic"
	if f.rows.Classes == nil {
		if name = ", joint"; !m.joint || f.lines.best.Loss > hopeless*f.leader.loss {
			return fits, nil
		}
	}
	if s, err = f.fitMachine(ctx, m, f.rows.Classes != nil, m.joint); err != nil {
		return nil, err
	}
	return append(fits, s.member(name, m)), nil
}

// chooseCenters gives a machine its centres, and returns its least-squares fit. The first machine doubles them for as long
// as that pays. Those with the same kind of metric take as many, and the others, whose metrics are smoother, half.
func (f *fitting) chooseCenters(ctx context.Context, m *machine) (s *solving, err error) {
	const fewest, rowsOfCenter, pays = 300, 32, 0.015
	p, err := f.poolFor(ctx, m)
	if err != nil {
		return nil, err
	}
	const affordable, countedRows = 6e7, 10000 // centres times outputs times rows
	most := min(len(p.sets), max(2*fewest, affordable/min(f.rows.Len(), countedRows)/f.width()))
	if f.Regime != holdout.NewRows {
		most = min(most, 5*fewest) // each fold has a factorisation of its own
	}
	count := min(most/3+1, max(fewest, f.rows.Len()/rowsOfCenter))
	switch {
	case f.leader != nil:
		if count = f.leader.centers.Radial.Rows; !m.joint && f.Regime == holdout.NewRows {
			count = min(count, max(fewest, count/2))
		}
	case f.options.Exact:
		count = most
	}
	for before := math.Inf(1); ; before, count = s.best.Loss, 2*count {
		if 3*count > 2*most {
			count = most
		}
		if err := f.setCenters(ctx, m, p, count); err != nil {
			return nil, err
		}
		s, err = f.fitMachine(ctx, m, false, false)
		if err != nil || f.leader != nil || count == most || s.best.Loss > before*(1-pays) {
			return s, err
		}
	}
}

// setCenters gives a machine the first centres of a pool, and its matrix.
func (f *fitting) setCenters(ctx context.Context, m *machine, p pool, count int) (err error) {
	codes, k := p.codes.Band(0, count), compute.MixtureKernel(m.Shape)
	m.centers, m.levels = glm.Points{Radial: m.radial(codes), Linear: m.linear(codes)}, p.levels
	places, sets := make([]int, len(f.originals)), make([][]int, count)
	for place, row := range f.rows.rows {
		if row < len(places) {
			places[f.originals[row]] = place
		}
	}
	for i := range sets {
		sets[i] = dense.Pick(places, dense.Pick(f.originals, p.sets[i]))
	}
	read := func(part func(codes matrix) matrix) func(from, to int) (matrix, error) {
		return func(from, to int) (matrix, error) {
			if to <= f.sample.Rows {
				return part(f.sample.Band(from, to-from)), nil
			}
			codes, err := f.coding.OfRows(ctx, f.rows.x, f.rows.rows[from:to])
			return part(codes), err
		}
	}
	m.design.Close()
	rows := glm.Rows{Len: f.rows.Len(), Radial: read(m.radial), Linear: read(m.linear)}
	if m.design, err = glm.NewDesign(device.From(ctx), k, m.centers, sets, rows, f.cache, f.Continue(ctx)); err == nil {
		m.unexplained, err = m.design.Unexplained(k)
	}
	return err
}

// fitMachine solves for a machine's coefficients, and those of the terms if it is joint.
// It starts from a cautious ridge, and lowers that while the validation loss falls.
func (f *fitting) fitMachine(ctx context.Context, m *machine, logistic, joint bool) (*solving, error) {
	const (
		caution          = 1.2 // the metric has fitted a little of the noise
		unexplainedShare = 0.4 // counts as noise too
		logisticCaution  = 8
		ampleRows        = 100 // for each centre
		loosening        = 3
		enough           = 0.002 // of the loss, for a round to have gained
	)
	part := &glm.Machine{Design: m.design, Ridge: caution*m.Noise*(1-m.Shared) + unexplainedShare*m.unexplained}
	if f.Regime != holdout.NewRows {
		part.Fits = m.weights.Cols
	}
	rounds, steps := 3, 30
	switch {
	case logistic:
		// Near its solution the logistic loss is the squared one, times the variance of a class's mark.
		part.Ridge, rounds, steps = part.Ridge*logisticCaution*f.variance, 5, 6
	case joint:
		steps = 15
	case f.rows.Classes != nil || f.rows.Len() > ampleRows*m.centers.Radial.Rows:
		rounds = 1 // a calibration, or so many rows, make up for a cautious ridge
	}
	var terms []*coding.Term
	var variances []float64
	if joint {
		terms, variances = f.lines.terms, f.lines.inherited()
	}
	s := f.newSolving(ctx, m.folds, logistic, terms, append(variances, f.variance*m.Shared), part)
	for round := range rounds {
		f.Step(m.name+", solving", round, rounds)
		gain, err := s.round(steps)
		if err != nil {
			return nil, err
		}
		if gain < enough && round > 0 {
			break
		}
		part.Ridge /= loosening
	}
	return s, nil
}
