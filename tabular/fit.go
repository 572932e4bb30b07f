package tabular

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// Config says how to fit a table. Its zero value is the default, and the network itself needs no settings.
type Config struct {
	// Options are as usual, except that no rows are held out of a table that is solved exactly, unless you ask:
	// each row is then predicted from all the others. Rows that are held out serve to blend and calibrate.
	// Memory decides how many rows can be solved exactly, and how many centres a larger table has.
	layerwise.Options
}

// Fit learns a table. The model has the data's precision, though the fitting itself is in float32.
// Its Stages give the error of each machine, and last of their blend, on rows that they were not solved for.
func Fit(ctx context.Context, data *dataset.Set, c Config) (*model.Model, error) {
	f, err := newFitting(ctx, data, c)
	if err != nil {
		return nil, setting.InCall(err, "tabular")
	}
	defer f.checkpoint.Close()
	recipe.WarnOfExtremeTargets(data, c.Options)
	m, err := f.fit(ctx)
	return m, setting.InCall(err, "tabular")
}

// Coding returns the layer with which [Fit] codes the columns of data, for the Prepare of a plan of your own.
// Beside the ramps between a number's quantiles it has the number itself, clipped, and a mark for where it is missing.
func Coding(data *dataset.Set) (*nodes.Ramps, error) {
	f, err := newFitting(context.Background(), data, Config{layerwise.Options{Holdout: -1}})
	if err != nil {
		return nil, setting.InCall(err, "tabular")
	}
	return f.coding.Layer, nil
}

// A fitting is one run of Fit.
type fitting struct {
	monitor.Monitor
	seed   uint64
	schema *dataset.Schema

	training, heldOut *table
	// scored is heldOut or, if that is nil, the first training rows. honest says that no row helps to predict itself.
	scored *table
	honest bool

	scaling task.Scaling
	targets matrix // of the training rows
	coding  *coding.Coding
	sample  matrix // the codes of the first training rows, which the metrics are learnt from

	room       int64 // bytes for the matrix that is factored
	cholesky   linalg.Cholesky[float32]
	checkpoint *checkpoint.File[saved]
}

// saved is what takes many steps to find, under each machine's name. The rest follows from it and the seed.
type saved struct {
	Metrics  map[string]metric.Layer
	Descents map[string]ridge.State
}

func newFitting(ctx context.Context, data *dataset.Set, c Config) (*fitting, error) {
	budget, err := memory.Budget(c.Memory)
	if err = cmp.Or(data.Validate(), err); err != nil {
		return nil, err
	}
	if data.X.Dims() != 2 {
		return nil, errors.New("the data is images, not a table: use skcn or kmlp")
	}
	f, rule := &fitting{Monitor: monitor.New(c.Stop, c.Progress), seed: c.Seed, schema: data.Schema}, recipe.Holdout(c.Options)
	if f.room, err = roomFor(data, budget); err != nil {
		return nil, err
	}
	if data.Len() <= ridge.ExactRows[float32](f.room) && rule.Validation == nil {
		rule.Holdout = cmp.Or(rule.Holdout, -1)
	}
	if f.training, f.heldOut, err = split(data, rule, c.ClassWeights); err != nil {
		return nil, err
	}
	f.scaling = f.training.Scaling()
	f.targets = f.training.targets(f.scaling)
	// sampled returns how many rows of this many values a sample has.
	sampled := func(values int) int { return min(f.training.Len(), 32768, max(512, int(budget/256)/values)) }
	if f.coding, err = coding.Fit(ctx, dense.Select(f.training.x, f.training.rows[:sampled(dense.RowSize(data.X))]), data.Schema); err != nil {
		return nil, err
	}
	if f.exactRows() < f.training.Len() { // a large table's last need is refused now, before the long part
		run, unknowns := memory.On(data), float64(f.centers()+len(f.coding.Codes))
		run.Held += 8 * unknowns * unknowns
		if err := run.Check(budget); err != nil {
			return nil, err
		}
	}
	if f.sample, err = f.training.codes(ctx, f.coding, 0, sampled(len(f.coding.Codes))); err != nil {
		return nil, err
	}
	settings := fmt.Sprintln("tabular", c.Seed, c.ClassWeights, f.training.Len(), f.sample.Rows, f.centers(), f.exactRows())
	f.checkpoint, err = checkpoint.Open[saved](checkpoint.Options{Path: c.Checkpoint, Every: c.CheckpointEvery, Monitor: f.Monitor}, settings, data)
	if err == nil && f.checkpoint.State.Metrics == nil {
		f.checkpoint.State = saved{map[string]metric.Layer{}, map[string]ridge.State{}}
	}
	return f, err
}

// roomFor returns the bytes that a budget leaves for the matrix that is factored, or an error if it is too small.
func roomFor(data *dataset.Set, budget int64) (int64, error) {
	// The targets are also held as predictions and residuals, and the codes of the rows that are solved exactly, twice.
	const valueBytes, targetCopies, codeCopies = 4, 3, 2
	run := memory.On(data)
	rows, codes := float64(data.Len()), float64(2*dense.RowSize(data.X)+coding.AllSteps)
	run.Held += valueBytes * (targetCopies*rows*float64(run.Outputs) + codeCopies*min(rows, pilotRows)*codes)
	// The collector lets the heap grow to twice what is live, and the samples need room too.
	return max(8<<20, budget*3/8-int64(run.Held)), run.Check(budget)
}

func (f *fitting) fit(ctx context.Context) (*model.Model, error) {
	var ensembles []*ensemble
	for _, e := range f.ensembles() {
		if err := f.train(ctx, e, ensembles == nil); err != nil {
			return nil, err
		}
		if e.machines != nil {
			e.average(f.heldOut == nil)
			ensembles = append(ensembles, e)
		}
	}
	solved := ensembles[0].machines[0].Alpha.Rows
	f.scored, f.honest = cmp.Or(f.heldOut, f.training.head(solved)), true
	f.blend(ensembles)
	if solved == f.training.Len() || f.Stopped() {
		return f.finish(ctx, ensembles)
	}
	ensembles, err := f.enlarge(ctx, ensembles)
	if err == nil {
		ensembles, err = f.boost(ctx, ensembles)
	}
	if err != nil {
		return nil, err
	}
	return f.finish(ctx, ensembles)
}
