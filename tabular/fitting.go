package tabular

import (
	"context"

	"github.com/mercer/mercer/internal/monitor"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/train"

	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/internal/task"
)

// A fitting is the making of one regime's branch.
type fitting struct {
	*run
	regime
	folds

	// rows are the training rows, and then any that the user holds out. scored are those that validate the folds.
	rows, training, heldOut, scored *table

	targets, marks matrix   // of the rows, for the squared and the logistic loss
	sample         matrix   // the codes of the first training rows, which the metrics are learnt from
	variance       float64  // of the noise, as the best least-squares fit so far has it
	lines          *solving // the best additive fit
	leader         *machine // the first, which finds how many centres pay
	cholesky       linalg.Cholesky[float32]
}

func (r *run) newFitting(ctx context.Context, g regime) (*fitting, error) {
	rule := recipe.Holdout(r.options)
	if rule.Validation == nil && rule.Holdout == 0 {
		rule.Holdout = -1
	}
	training, heldOut, err := r.split(g.set, rule)
	if err != nil {
		return nil, err
	}
	if g.Regime == holdout.NewGroups && training.times != nil {
		training.times = training.starts()
	}
	f := &fitting{run: r, regime: g, training: training, heldOut: heldOut, rows: training.join(heldOut)}
	return f, f.prepare(ctx)
}

func (f *fitting) prepare(ctx context.Context) (err error) {
	f.deal()
	if f.targets, f.variance = f.narrow(f.rows.targets(f.scaling)), 1; f.rows.Classes != nil {
		f.marks = f.narrow(f.rows.targets(task.Scaling{}))
	}
	f.sample, err = f.coding.OfRows(ctx, f.rows.x, f.rows.rows[:f.sampled(f.training, len(f.coding.Codes))])
	return err
}

// fit trains the additive members, which cost little, and then the ensembles. Once stopped it blends what it has.
func (f *fitting) fit(ctx context.Context) (branch, error) {
	members, err := f.additives(ctx)
	for _, e := range f.ensembles() {
		if err == nil && len(f.candidates) >= recipe.Crowd(f.options) {
			var more []*member
			more, err = f.train(ctx, e)
			members, err = append(members, more...), f.doWithout(e.name, err)
		}
	}
	if err != nil && !errors.Is(err, monitor.ErrStopped) {
		return branch{}, err
	}
	return f.finish(ctx, members)
}

// doWithout turns the numerical failure of a machine into a warning, since there are other members. Any other error stands.
func (f *fitting) doWithout(name string, err error) error {
	if !errors.Is(err, linalg.ErrIndefinite) && !errors.Is(err, train.ErrDiverged) {
		return errors.Wrap(err, name)
	}
	f.Warn(name, errors.Wrap(err, "the model goes on without this fit"))
	return nil
}

func (f *fitting) forecasts() bool { return f.training.times != nil && f.drifts != nil }
