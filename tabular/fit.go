package tabular

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/conformal"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/offheap"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/internal/shapley"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/tabular/internal/glm"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// Config says how to fit a table. Its zero value is the default, and the network itself needs no settings.
type Config struct {
	// Options are as usual, except that no rows are held out unless you ask, since the fit cross-validates itself.
	// Rows that are held out serve instead to blend and calibrate. Memory bounds the centres of a large table.
	layerwise.Options
}

// Fit learns a table. The model has the data's precision, though the fitting itself is in float32.
// Its Stages give the error of each member, and last of their blend, on rows that they were not solved for.
// Its Validations say what to expect on new rows, and on new groups or later dates if the data has Groups or Times.
func Fit(ctx context.Context, data *dataset.Set, c Config) (_ *model.Model, err error) {
	defer func() { err = setting.InCall(err, "tabular") }()
	r, err := newRun(ctx, data, c, true)
	if err != nil {
		return nil, err
	}
	if err := forward.CheckDevice(ctx, dense.Precision(data.X), nil); err != nil {
		return nil, err
	}
	if err := r.openCheckpoint(); err != nil {
		return nil, err
	}
	defer r.checkpoint.Close()
	raw, err := offheap.Allocate(int(min(r.budget/cacheShare, glm.CacheBytes(r.all.Len(), r.mostCenters(), len(r.coding.Codes)))))
	if err != nil {
		return nil, err
	}
	defer offheap.Free(raw)
	r.cache = dense.Cast[float32](raw)
	if err := r.dropSlips(ctx); err != nil && !errors.Is(err, monitor.ErrStopped) {
		return nil, err
	}
	recipe.WarnOfExtremeTargets(r.data, c.Options)
	if r.scaling, err = r.chooseScaling(ctx); err != nil && !errors.Is(err, monitor.ErrStopped) {
		return nil, err
	}
	var branches []branch
	r.candidates = privacy.Distinct(r.all.x, r.all.rows, nil)
	for _, regime := range r.regimes() {
		f, err := r.newFitting(ctx, regime)
		if err != nil {
			return nil, err
		}
		b, err := f.fit(ctx)
		if err != nil {
			return nil, err
		}
		branches = append(branches, b)
	}
	return r.newModel(ctx, branches)
}

// Coding returns the layer with which [Fit] codes the columns of data, for the Prepare of a plan of your own.
// Beside the ramps between a number's quantiles it has the number itself, clipped, and a mark for where it is missing.
// It has no calendar: see nodes.Calendar.
func Coding(data *dataset.Set) (*nodes.Ramps, error) {
	r, err := newRun(context.Background(), data, Config{}, false)
	if err != nil {
		return nil, setting.InCall(err, "tabular")
	}
	return r.coding.Layer, nil
}

// A run is what the regimes of one call of Fit share.
type run struct {
	monitor.Monitor
	options   layerwise.Options
	data      *dataset.Set
	originals []int // of the data's copies
	all       *table
	// These are features of the data.
	group, time, drifts []int
	longestCycle        float64 // of the calendar, as a share of the dates' span

	scaling task.Scaling
	coding  *coding.Coding

	budget     int64
	cache      []float32 // for the kernel matrix of one machine at a time
	checkpoint *checkpoint.File[saved]

	candidates []int // the distinct rows, which the pools share out
	pools      []pool
	machines   int // that have had a pool
}

// saved is what takes many steps to find, under each machine's name. The rest follows from it and the seed.
type saved struct {
	Metrics map[string]metric.Layer
}

func newRun(ctx context.Context, data *dataset.Set, c Config, calendar bool) (_ *run, err error) {
	r := &run{Monitor: monitor.New(c.Stop, c.Progress), options: c.Options, data: data}
	r.budget, err = memory.Budget(c.Memory)
	if err = cmp.Or(data.Validate(), err); err != nil {
		return nil, err
	}
	if data.X.Dims() != 2 {
		return nil, errors.New("the data is images, not a table: use skcn or kmlp")
	}
	// The folds' scores and their gradients, and a cell of each term for each row.
	const valueBytes, matrices, folds, terms = 4, 6, 2, 40
	need := memory.On(data)
	need.Held += valueBytes * float64(data.Len()) * float64(matrices*folds*need.Outputs+terms)
	if err := need.Check(r.budget); err != nil {
		return nil, err
	}
	r.originals = data.Copies()
	if r.all, _, err = r.split(data, r.wholeRule()); err != nil {
		return nil, err
	}
	r.group, r.time = holdout.Features(data)
	r.drifts = r.drifting()
	calendars, cycles := recipe.Calendars(data)
	for _, cycle := range cycles {
		r.longestCycle = max(r.longestCycle, cycle.Share)
	}
	if !calendar {
		calendars, cycles = nil, nil
	}
	sample := &dataset.Set{X: dense.Select(r.all.x, r.all.rows[:r.sampled(r.all, dense.RowSize(data.X))]), Schema: data.Schema}
	r.coding, err = coding.Fit(ctx, sample, calendars, cycles)
	return r, err
}

// wholeRule holds none of the data's rows out.
func (r *run) wholeRule() holdout.Rule {
	if r.options.Validation != nil {
		return recipe.Holdout(r.options)
	}
	return holdout.Rule{Holdout: -1, Seed: r.options.Seed}
}

// sampled returns how many rows of a table are in a sample, if each has this many values.
func (r *run) sampled(t *table, values int) int {
	return min(t.Len(), 32768, max(512, int(r.budget/256)/values))
}

func (r *run) openCheckpoint() (err error) {
	o := r.options
	settings := fmt.Sprintln("tabular", o.Seed, o.Holdout, r.sampled(r.all, len(r.coding.Codes)), r.mostCenters(), o.Exact)
	r.checkpoint, err = checkpoint.Open[saved](checkpoint.Options{Path: o.Checkpoint, Every: o.CheckpointEvery, Monitor: r.Monitor}, settings, r.data)
	if err == nil && r.checkpoint.State.Metrics == nil {
		r.checkpoint.State = saved{map[string]metric.Layer{}}
	}
	return err
}

// newModel joins the regimes' branches. It tells of the one that the data is validated for first.
func (r *run) newModel(ctx context.Context, branches []branch) (_ *model.Model, err error) {
	t := r.all
	spec := model.Spec{Shape: dense.RowShape(t.x), Dtype: t.x.Dtype(), Schema: r.data.Schema, Classes: slices.Clone(t.Classes)}
	if s := r.scaling; t.Classes == nil {
		spec.TargetMean, spec.TargetScale, spec.TargetUnit, spec.NonNegative = s.Mean, s.Scale, s.Unit, s.NonNegative
	}
	var parts []*conformal.Part
	for _, b := range branches {
		if spec.Layers = b.switched(b.layers, spec.Layers, spec.Dtype); b.calibration != nil {
			parts = append(parts, b.calibration)
		}
	}
	if spec.Layers = slices.Concat(r.coding.Calendars, spec.Layers); len(parts) == len(branches) {
		spec.Calibration = conformal.Of(parts...)
	}
	slices.Reverse(branches)
	first := max(0, slices.IndexFunc(branches, func(b branch) bool { return b.Regime == holdout.RegimeOf(r.data) }))
	branches[0], branches[first] = branches[first], branches[0]
	for _, b := range branches {
		spec.Validations = append(spec.Validations, b.validation)
	}
	spec.Stages = branches[0].stages
	for i := range spec.Stages {
		spec.Stages[i].Layers = len(spec.Layers)
	}
	if err := branches[0].useless; err != nil {
		r.Warn("blend", err)
	}
	for rows := range slices.Chunk(t.rows, 1024) {
		if err := spec.Observe(dense.Select(t.x, rows)); err != nil {
			return nil, err
		}
	}
	spec.Background = shapley.Background(r.data)
	network := novelty.Network{Layers: spec.Layers, Shape: spec.Shape, Dtype: spec.Dtype, Schema: spec.Schema, InputOnly: true}
	if spec.Detector, err = novelty.Fit(ctx, network, novelty.SampleOf(r.data)); err != nil {
		return nil, err
	}
	return model.New(spec)
}
