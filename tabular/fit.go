package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// Config says how to fit a table. Its zero value is the default, and the network itself needs no settings.
type Config struct {
	// Options are as usual, except that no rows are held out of a table that is solved exactly, unless you ask:
	// each row is then predicted from all the others. Rows that are held out serve to blend and calibrate.
	// Memory decides how many rows can be solved exactly, and how many centres a larger table has.
	layerwise.Options
}

func (c Config) check(data *dataset.Set) error {
	if err := data.Validate(); err != nil {
		return err
	}
	unusable := func(weight float64) bool { return !(weight > 0) || math.IsInf(weight, 0) }
	switch classes := len(data.ClassNames()); {
	case data.X.Dims() != 2:
		return errors.New("the data is images, not a table: use skcn or kmlp")
	case c.Memory < 0:
		return errors.Errorf("Memory is %d, but must be positive", c.Memory)
	case c.ClassWeights != nil && (len(c.ClassWeights) != classes || slices.ContainsFunc(c.ClassWeights, unusable)):
		return errors.Errorf("ClassWeights is %v, but needs a positive, finite value for each of %d classes",
			c.ClassWeights, classes)
	case data.Len()-max(0, c.Holdout) < 2:
		return errors.Errorf("%d rows less a Holdout of %d leave too few to train on", data.Len(), max(0, c.Holdout))
	}
	return cmp.Or(
		recipe.Unset("when Validation is given", map[string]bool{"Holdout": c.Holdout != 0 && c.Validation != nil}),
		recipe.Unset("without a Checkpoint", map[string]bool{"CheckpointEvery": c.CheckpointEvery != 0 &&
			c.Checkpoint == ""}),
	)
}

// Fit learns a table. The model has the data's precision, though the fitting itself is in float32.
// Its Stages give the error of each machine, and last of their blend, on rows that they were not solved for.
func Fit(ctx context.Context, data *dataset.Set, c Config) (*model.Model, error) {
	f, err := newFitting(ctx, data, c)
	if err != nil {
		return nil, errors.Wrap(err, "tabular")
	}
	m, err := f.fit(ctx)
	return m, errors.Wrap(err, "tabular")
}

// Coding returns the layer with which [Fit] codes the columns of data, for the Prepare of a plan of your own.
// Beside the ramps between a number's quantiles it has the number itself, clipped, and a mark for where it is missing.
func Coding(data *dataset.Set) (*nodes.Ramps, error) {
	f, err := newFitting(context.Background(), data, Config{layerwise.Options{Holdout: -1}})
	if err != nil {
		return nil, errors.Wrap(err, "tabular")
	}
	return f.coding.layer, nil
}

// A fitting is one run of Fit.
type fitting struct {
	Config
	data *dataset.Set
	// training is in random order. judged is heldOut or, if that is nil, the first training rows.
	training, heldOut, judged *table
	scaling                   scaling
	targets                   matrix // of the training rows
	coding                    *coding
	sample                    matrix // the codes of the first training rows, which the first layers learn from

	room     int64 // bytes for the matrix that is factored
	cholesky linalg.Cholesky[float32]
	saved    saved
	written  time.Time
}

func newFitting(ctx context.Context, data *dataset.Set, c Config) (*fitting, error) {
	if err := c.check(data); err != nil {
		return nil, err
	}
	room, err := roomFor(data, c.Memory)
	if err != nil {
		return nil, err
	}
	f, budget := &fitting{Config: c, data: data, room: room}, cmp.Or(c.Memory, memory.DefaultBudget)
	if err := f.split(); err != nil {
		return nil, err
	}
	f.scaling = f.training.scaling()
	f.targets = f.training.targets(f.scaling)
	// sampled returns how many rows of this many values a sample has.
	sampled := func(values int) int { return min(f.training.len(), 32768, max(512, int(budget/256)/values)) }
	survey := dense.Select(f.training.x, f.training.rows[:sampled(dense.RowSize(data.X))])
	if f.coding, err = newCoding(ctx, survey, fieldsOf(data)); err != nil {
		return nil, err
	}
	f.sample, err = f.training.codes(ctx, f.coding, 0, sampled(len(f.coding.codes)))
	return f, err
}

// roomFor returns the bytes that a budget leaves for the matrix that is factored, or an error if it is too small.
func roomFor(data *dataset.Set, budget int64) (int64, error) {
	const (
		valueBytes = 4
		// The targets are also held as predictions and remainders, and the codes of the rows that are solved exactly,
		// twice.
		targetCopies, codeCopies = 3, 2
	)
	run := memory.On(data)
	rows, codes := float64(data.Len()), float64(2*dense.RowSize(data.X)+allSteps)
	run.Held += valueBytes * (targetCopies*rows*float64(run.Outputs) + codeCopies*min(rows, pilotRows)*codes)
	// The collector lets the heap grow to twice what is live, and the samples need room too.
	return max(8<<20, cmp.Or(budget, memory.DefaultBudget)*3/8-int64(run.Held)), run.Check(budget)
}

func (f *fitting) split() (err error) {
	rule, classes := recipe.Holdout(f.Options), f.data.ClassNames()
	if f.data.Len() <= ridge.ExactRows[float32](f.room) {
		rule.Holdout = cmp.Or(rule.Holdout, -1)
	}
	rows, held := rule.Split(f.data)
	rows = shuffled(rows, rand.New(rand.NewPCG(f.Seed, 0)))
	if f.training, err = newTable(f.data, rows, classes, f.ClassWeights); err != nil {
		return err
	}
	v := f.Validation
	switch {
	case v != nil && (v.Len() == 0 || !v.X.Shape()[1:].Eq(f.data.X.Shape()[1:])):
		err = errors.Errorf("it needs rows of %d features, like the training data's", dense.RowSize(f.data.X))
	case v != nil:
		if f.heldOut, err = newTable(v, dense.Indices(v.Len()), classes, f.ClassWeights); err == nil {
			f.heldOut.x = dense.As(f.dtype(), f.heldOut.x)
			err = f.heldOut.checkLike(f.training)
		}
	case held != nil:
		f.heldOut, err = newTable(f.data, held, classes, f.ClassWeights)
	}
	return errors.Wrap(err, "the validation data")
}

func (t *table) checkLike(training *table) error {
	if t.outputs != training.outputs {
		return errors.Errorf("it has %d targets, but the training data has %d", t.outputs, training.outputs)
	}
	if dense.FirstNonFinite(t.x) >= 0 {
		return errors.New("it holds NaN or infinity")
	}
	return nil
}

func (f *fitting) report(stage string, p train.Progress) {
	if f.Progress != nil {
		f.Progress(layerwise.Progress{Stage: stage, Progress: p})
	}
}

func (f *fitting) warn(stage, format string, args ...any) {
	f.report(stage, train.Progress{Warning: fmt.Sprintf(format, args...)})
}

func (f *fitting) fit(ctx context.Context) (*model.Model, error) {
	if err := f.resume(); err != nil {
		return nil, err
	}
	recipe.WarnOfExtremeTargets(f.data, f.Options)
	rows := f.exactRows()
	var teams []*team
	for _, t := range f.teams() {
		if err := f.train(ctx, t, rows, teams == nil); err != nil {
			return nil, err
		}
		if t.machines != nil {
			t.judge(f.heldOut == nil)
			teams = append(teams, t)
		}
	}
	rows = teams[0].machines[0].Alpha.Rows
	f.judged = cmp.Or(f.heldOut, f.training.head(rows))
	f.blend(teams)
	if rows == f.training.len() || halt.Asked(f.Stop) {
		return f.finish(ctx, teams)
	}
	teams, err := f.enlarge(ctx, teams)
	if err == nil {
		teams, err = f.boost(ctx, teams)
	}
	if err != nil {
		return nil, err
	}
	return f.finish(ctx, teams)
}
