package tune

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"golang.org/x/sync/errgroup"
)

// Evaluate cross-validates trials on data, and returns their results in the same order.
//
// Trials that differ only in the output layer's Training share their hidden layers and features, so it pays to pass
// them together; [Search.Next] puts them side by side. That changes no result. Once options.Stop closes or the
// Budget is spent, the trials that are not done are Unfinished.
func Evaluate(ctx context.Context, data *dataset.Set, trials []Trial, options Options) ([]Result, error) {
	p, err := Describe(data)
	if err != nil {
		return nil, err
	}
	for _, t := range trials {
		if err := t.check(p); err != nil {
			return nil, invalid(err)
		}
	}
	e, err := newEvaluator(data, p, options)
	if err != nil {
		return nil, err
	}
	defer e.journal.close()
	return e.evaluate(ctx, trials, options)
}

// An evaluator keeps, from one round to the next, the scales that it has learnt on each fold.
type evaluator struct {
	data    *dataset.Set
	problem Problem
	scales  map[string][]sharedScale
	journal *journal
	started time.Time // when the budget began
}

func newEvaluator(data *dataset.Set, p Problem, options Options) (evaluator, error) {
	if err := options.check(); err != nil {
		return evaluator{}, invalid(err)
	}
	j, err := openJournal(options.Checkpoint, data, options.Warn)
	return evaluator{data, p, map[string][]sharedScale{}, j, time.Now()}, err
}

// limit returns a context that ends with the budget or on Stop.
func (r evaluator) limit(ctx context.Context, o Options) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	var spent <-chan time.Time
	if o.Budget > 0 {
		spent = time.After(o.Budget - time.Since(r.started))
	}
	go func() {
		defer cancel()
		select {
		case <-o.Stop:
		case <-spent:
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// over reports the same without delay: on a busy core, many small trials can end before that context does.
func (r evaluator) over(o Options) bool {
	return halt.Asked(o.Stop) || o.Budget > 0 && time.Since(r.started) >= o.Budget
}

// evaluate must not be called again once it has been stopped, since it may have kept a cancellation for a scale.
func (r evaluator) evaluate(ctx context.Context, trials []Trial, options Options) ([]Result, error) {
	e := &evaluation{evaluator: r, trials: trials, progress: options.Progress, results: make([]Result, len(trials))}
	e.memory = max(cmp.Or(options.Memory, memory.DefaultBudget), memory.Small)
	tasks := e.plan()
	running, cancel := r.limit(ctx, options)
	defer cancel()
	group, running := errgroup.WithContext(running)
	group.SetLimit(e.workers(options.Memory))
	for _, task := range tasks {
		group.Go(func() error {
			if r.over(options) {
				return nil
			}
			if err := e.run(running, task); running.Err() == nil {
				return err
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), errors.WithStack(ctx.Err())); err != nil {
		return nil, err
	}
	return e.results, nil
}

type evaluation struct {
	evaluator
	trials   []Trial
	progress func(done, total int)
	memory   int64 // the whole budget, which binds only a task that is so large that it runs alone

	mutex    sync.Mutex
	outcomes [][]*outcome // of each trial's folds, until they are all in
	results  []Result
	done     int
}

// A task trains, on one fold, the trials that share a base.
type task struct {
	fold   int
	trials []int
	scale  *sharedScale
}

// A sharedScale is learnt by the first task that needs it.
type sharedScale struct {
	once  sync.Once
	layer *nodes.Scale
	err   error
}

// plan lists the tasks trial by trial, not fold by fold, so that a stop finds whole trials done.
func (e *evaluation) plan() (tasks []*task) {
	byBase := map[string][]*task{}
	for i, t := range e.trials {
		e.results[i].Unfinished = true
		e.outcomes = append(e.outcomes, make([]*outcome, t.Scored))
		if result, found := e.journal.find(t); found {
			e.finish(i, result)
			continue
		}
		base := t.baseKey()
		if t.Method != layerwise.Greedy {
			delete(byBase, base) // its base serves once, even for an equal trial
		}
		t.Form, t.Method, t.Hidden, t.Output = "", "", nil, Layer{}
		scales := t.key()
		if e.scales[scales] == nil {
			e.scales[scales] = make([]sharedScale, t.Scored)
		}
		if byBase[base] == nil {
			for fold := range t.Scored {
				byBase[base] = append(byBase[base], &task{fold: fold, scale: &e.scales[scales][fold]})
			}
			tasks = append(tasks, byBase[base]...)
		}
		for _, task := range byBase[base] {
			task.trials = append(task.trials, i)
		}
	}
	return tasks
}

// workers returns how many tasks fit the cores and the memory at once.
// The tasks are not given less memory instead, since what they cache could then show in their results.
func (e *evaluation) workers(budget int64) int {
	const copiesOfRows = 4
	const tabularCenters = 16000 // as many as would take the memory of its matrix and samples
	largest := int64(1)
	for _, t := range e.trials {
		centers := min(t.layers()[0].Centers, t.Rows)
		if t.Tabular {
			centers = min(2*t.Rows, tabularCenters)
		}
		values := int64(t.Rows) * int64(centers+copiesOfRows*e.problem.Features)
		largest = max(largest, values*int64(dense.Precision(e.data.X).Size()))
	}
	room := cmp.Or(budget, memory.DefaultBudget) - 2*int64(len(e.data.X.Raw))
	return int(max(1, min(room/largest, int64(runtime.GOMAXPROCS(0)))))
}

func (e *evaluation) run(ctx context.Context, task *task) error {
	if err := ctx.Err(); err != nil {
		return errors.WithStack(err)
	}
	first := e.trials[task.trials[0]]
	training, heldOut, err := first.split(e.data, task.fold)
	if err != nil {
		return invalid(err)
	}
	options := first.options(training, layerwise.Options{Memory: e.memory})
	task.scale.once.Do(func() { task.scale.layer, task.scale.err = first.learnScales(ctx, training, options) })
	var b base
	baseErr := task.scale.err
	if baseErr == nil {
		b, baseErr = first.newBase(ctx, training, task.scale.layer, options)
	}
	if baseErr == nil {
		defer b.close()
	}
	for _, i := range task.trials {
		var m *model.Model
		if err = baseErr; err == nil {
			m, err = b.finish(ctx, e.trials[i])
		}
		o := &outcome{labels: heldOut.Labels, targets: heldOut.Targets, weights: heldOut.Weights}
		switch {
		case err == nil:
			o.predictions, o.failure = m.Predict(ctx, heldOut.X) // on valid rows it fails only by overflowing
		case errors.Is(err, train.ErrDiverged) || errors.Is(err, layerwise.ErrCollapsed):
			o.failure = err
		default:
			return errors.Wrapf(err, "fold %d of the trial %q", task.fold+1, e.trials[i])
		}
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		if err := e.record(i, task.fold, o); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluation) record(trial, fold int, o *outcome) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.outcomes[trial][fold] = o; slices.Contains(e.outcomes[trial], nil) {
		return nil
	}
	e.finish(trial, score(e.outcomes[trial], e.trials[trial].Balanced))
	return e.journal.add(e.trials[trial], e.results[trial])
}

func (e *evaluation) finish(trial int, result Result) {
	e.results[trial], e.outcomes[trial] = result, nil
	if e.done++; e.progress != nil {
		e.progress(e.done, len(e.trials))
	}
}

// split returns the rows outside and inside one of the trial's folds.
func (t Trial) split(data *dataset.Set, fold int) (training, heldOut *dataset.Set, err error) {
	if t.Rows < data.Len() {
		sample, _ := data.Holdout(data.Len()-t.Rows, t.Seed)
		data = data.Select(sample)
	}
	folds, err := data.Folds(t.Folds, t.Seed)
	if err != nil {
		return nil, nil, err
	}
	var rest []int
	for other, rows := range folds {
		if other != fold {
			rest = append(rest, rows...)
		}
	}
	training = data.Select(rest)
	return training, data.Select(folds[fold]), errors.Wrapf(training.Validate(), "without the rows of fold %d", fold+1)
}
