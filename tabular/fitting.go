package tabular

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/plan/recipe"
)

// A fitting is the making of one regime's branch.
type fitting struct {
	*run
	regime

	training, heldOut *table
	// scored is heldOut or, if that is nil, some training rows. honest says that no row helps to predict itself.
	scored *table
	honest bool
	// Where the scored rows are forecasts, origins says from how many rows of past, which is in order of time.
	past    *table
	origins []int
	luck    matrix // the part of the blend's predictions that comes from its shares having seen the rows

	targets  matrix // of the training rows
	sample   matrix // the codes of the first training rows, which the metrics are learnt from
	cholesky linalg.Cholesky[float32]
}

func (r *run) newFitting(ctx context.Context, g regime) (*fitting, error) {
	f, rule := &fitting{run: r, regime: g}, recipe.Holdout(r.options)
	switch {
	case rule.Validation != nil || rule.Holdout != 0:
	case !r.isLarge(r.all):
		rule.Holdout = -1
	case g.Regime == holdout.LaterDates:
		rule.Holdout = r.data.Len() / 4 // as far ahead as a small table is validated
	}
	training, heldOut, err := r.split(g.rows, rule)
	if err != nil {
		return nil, err
	}
	if heldOut != nil {
		const mostScored = 10000
		f.heldOut = heldOut.head(max(mostScored, r.options.Holdout))
	}
	if g.Regime == holdout.NewGroups && training.times != nil {
		training.times = training.starts()
	}
	if heldOut != nil && training.times != nil {
		f.past, f.origins = training.byTime(), slices.Repeat([]int{training.Len()}, f.heldOut.Len())
	}
	return f, f.setTraining(ctx, training)
}

func (f *fitting) setTraining(ctx context.Context, t *table) (err error) {
	f.training, f.targets = t, t.targets(f.scaling)
	f.sample, err = t.codes(ctx, f.coding, 0, f.sampled(t, len(f.coding.Codes)))
	return err
}

func (f *fitting) fit(ctx context.Context) (branch, error) {
	var ensembles []*ensemble
	for _, e := range f.ensembles() {
		if err := f.train(ctx, e, ensembles == nil); err != nil {
			return branch{}, err
		}
		if e.machines != nil {
			f.average(e)
			ensembles = append(ensembles, e)
		}
	}
	f.honest = true
	f.blend(ensembles)
	var err error
	if ensembles[0].machines[0].Alpha.Rows < f.training.Len() && !f.Stopped() {
		if ensembles, err = f.enlarge(ctx, ensembles); err == nil {
			ensembles, err = f.boost(ctx, ensembles)
		}
	}
	if err != nil {
		return branch{}, err
	}
	return f.finish(ctx, ensembles)
}
