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
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/setting"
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
	return e.evaluate(ctx, trials, options.Progress)
}

// An evaluator keeps, from one round to the next, the scales that it has learnt on each fold.
type evaluator struct {
	data    *dataset.Set
	problem Problem
	options Options
	scales  map[string][]sharedScale
	// A result depends on the trial and the data alone, so it is saved under both, and can mislead no other search.
	saved   *checkpoint.File[map[string]Result]
	hash    string    // of the data
	started time.Time // when the budget began
}

func newEvaluator(data *dataset.Set, p Problem, options Options) (e evaluator, err error) {
	options.Memory, err = memory.Budget(options.Memory)
	if err = cmp.Or(err, recipe.NotNegative(map[setting.Name]time.Duration{"Budget": options.Budget})); err != nil {
		return e, invalid(err)
	}
	e = evaluator{data: data, problem: p, options: options, scales: map[string][]sharedScale{}, started: time.Now()}
	where := checkpoint.Options{Path: options.Checkpoint, Monitor: monitor.Monitor{Report: options.warn}}
	if where.Path != "" {
		where.Every = time.Second // each write is of all the results, which costs more than a quick trial
		if e.hash, err = checkpoint.Hash(data); err != nil {
			return e, err
		}
	}
	if e.saved, err = checkpoint.Open[map[string]Result](where, "tune"); err == nil && e.saved.State == nil {
		e.saved.State = map[string]Result{}
	}
	return e, err
}

func (r evaluator) keyOf(t Trial) string { return checkpoint.Digest(r.hash, t.key()) }

// over reports whether the budget is spent, or Stop is closed.
func (r evaluator) over() bool {
	return halt.Asked(r.options.Stop) || r.options.Budget > 0 && time.Since(r.started) >= r.options.Budget
}

// evaluate must not be called again once it has been stopped, since it may have kept a cancellation for a scale.
func (r evaluator) evaluate(ctx context.Context, trials []Trial, progress func(done, total int)) ([]Result, error) {
	for _, t := range trials {
		if _, err := decision.Resolve(t.Goal, r.data.ClassNames()); err != nil {
			return nil, invalid(err)
		}
	}
	e := &evaluation{evaluator: r, trials: trials, progress: progress, results: make([]Result, len(trials))}
	jobs := e.plan()
	defer r.saved.Flush()
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.options.Budget > 0 {
		spent := time.AfterFunc(r.options.Budget-time.Since(r.started), cancel)
		defer spent.Stop()
	}
	group, running := errgroup.WithContext(running)
	go func() {
		select {
		case <-r.options.Stop:
			cancel()
		case <-running.Done():
		}
	}()
	group.SetLimit(e.workers())
	for _, j := range jobs {
		group.Go(func() error {
			if r.over() || halt.Asked(running.Done()) { // on a busy core, many small trials can end before the context does
				return nil
			}
			if err := e.run(running, j); running.Err() == nil {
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

	mutex    sync.Mutex
	outcomes [][]*outcome // of each trial's folds, until they are all in
	results  []Result
	done     int
}

// A job trains, on one fold, the trials that share a base.
type job struct {
	fold   int
	trials []int
	scale  *sharedScale
}

// plan lists the jobs trial by trial, not fold by fold, so that a stop finds whole trials done.
func (e *evaluation) plan() (jobs []*job) {
	byBase := map[string][]*job{}
	for i, t := range e.trials {
		e.results[i].Unfinished = true
		e.outcomes = append(e.outcomes, make([]*outcome, t.Scored))
		if result, found := e.saved.State[e.keyOf(t)]; found {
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
				byBase[base] = append(byBase[base], &job{fold: fold, scale: &e.scales[scales][fold]})
			}
			jobs = append(jobs, byBase[base]...)
		}
		for _, j := range byBase[base] {
			j.trials = append(j.trials, i)
		}
	}
	return jobs
}

// workers returns how many jobs fit the cores and the memory at once.
// The jobs are not given less memory instead, since what they cache could then show in their results.
func (e *evaluation) workers() int {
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
	room := e.options.Memory - 2*int64(len(e.data.X.Raw))
	return int(max(1, min(room/largest, int64(runtime.GOMAXPROCS(0)))))
}

func (e *evaluation) run(ctx context.Context, j *job) error {
	first := e.trials[j.trials[0]]
	training, heldOut, err := first.split(e.data, j.fold)
	if err != nil {
		return invalid(err)
	}
	// Each job has the whole budget, which binds only one that is so large that it runs alone.
	options := first.options(layerwise.Options{Memory: max(e.options.Memory, memory.Small)})
	b := base{data: training, options: options, scale: j.scale}
	defer b.close()
	for _, i := range j.trials {
		m, err := b.fit(novelty.Skip(ctx), e.trials[i])
		o := &outcome{}
		switch {
		case err == nil:
			o.Batch, o.failure = predict(ctx, m, heldOut, 0) // on valid rows it fails only by overflowing
		case errors.Is(err, train.ErrDiverged) || errors.Is(err, layerwise.ErrCollapsed):
			o.failure = err
		default:
			return errors.Wrapf(err, "fold %d of the trial %q", j.fold+1, e.trials[i])
		}
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		e.record(i, j.fold, o)
	}
	return nil
}

func (e *evaluation) record(trial, fold int, o *outcome) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.outcomes[trial][fold] = o; slices.Contains(e.outcomes[trial], nil) {
		return
	}
	e.finish(trial, e.trials[trial].score(e.outcomes[trial]))
	e.saved.State[e.keyOf(e.trials[trial])] = e.results[trial]
	e.saved.Changed()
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
	return split(data, t.Folds, fold, t.Seed)
}
