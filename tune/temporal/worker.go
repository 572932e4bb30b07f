package temporal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/tune"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const defaultQueue = "mercer"

// WorkerOptions say how a worker runs. They change no trial's result.
type WorkerOptions struct {
	// Queue is the task queue to serve; "" is "mercer".
	Queue string
	// Slots is how many trials run at once. 0 is one for every four cores, since a trial's folds run side by side.
	Slots int
	// Memory is the bytes that the slots share, as in [tune.Options]. 0 is the default there.
	Memory int64
	// Progress is called after each trial, by one goroutine at a time.
	Progress func(tune.Entry)
}

// Work runs searches and their trials until ctx ends, and then returns nil. The trials under way go to other workers.
//
// It reads any path that a search names, so whoever can start workflows in the namespace must be trusted with its files.
func Work(ctx context.Context, c client.Client, options WorkerOptions) error {
	return setting.InCall(work(ctx, c, options, tune.Evaluate), "temporal.Work")
}

type evaluator func(context.Context, *dataset.Set, []tune.Trial, tune.Options) ([]tune.Result, error)

func work(ctx context.Context, c client.Client, options WorkerOptions, evaluate evaluator) error {
	if err := recipe.NotNegative(map[setting.Name]int64{"Slots": int64(options.Slots), "Memory": options.Memory}); err != nil {
		return err
	}
	options.Slots = cmp.Or(options.Slots, (runtime.GOMAXPROCS(0)+3)/4)
	options.Memory = cmp.Or(options.Memory, host.Budget())
	machine, _ := os.Hostname() // it only adorns messages
	r := &runner{WorkerOptions: options, evaluate: evaluate, identity: fmt.Sprintf("%d@%s", os.Getpid(), machine)}
	w := worker.New(c, cmp.Or(options.Queue, defaultQueue), worker.Options{
		Identity:                           r.identity,
		BackgroundActivityContext:          context.WithoutCancel(ctx), // it may name a device
		MaxConcurrentActivityExecutionSize: options.Slots,
		MaxHeartbeatThrottleInterval:       heartbeatTimeout / beatsPerTimeout,
		// A search waits this long for the worker that has it in memory, before another replays it.
		StickyScheduleToStartTimeout: 2 * time.Second,
		// Restoring a long search is one computation, which the default of a second would take for a deadlock.
		DeadlockDetectionTimeout: workflowTaskTimeout(maxTrials),
		// A search that this version cannot replay should say so, and not hang.
		WorkflowPanicPolicy: worker.FailWorkflow,
		WorkerStopTimeout:   2 * time.Second,
	})
	w.RegisterWorkflowWithOptions(search, workflow.RegisterOptions{Name: searchWorkflow})
	w.RegisterActivityWithOptions(r.trial, activity.RegisterOptions{Name: trialActivity})
	interrupt := make(chan any)
	defer context.AfterFunc(ctx, func() { close(interrupt) })()
	return errors.WithStack(w.Run(interrupt))
}

// A runner is a worker's activity, and what that keeps between trials.
type runner struct {
	WorkerOptions
	evaluate  evaluator
	identity  string
	shelf     shelf
	reporting sync.Mutex
}

func (r *runner) trial(ctx context.Context, t task) (tune.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go beat(ctx, cancel)
	data, err := r.shelf.load(t.Data)
	if err != nil {
		return tune.Result{}, failure(errors.Wrap(err, "worker "+r.identity))
	}
	results, err := r.evaluate(ctx, data, []tune.Trial{t.Trial}, tune.Options{Memory: (r.Memory + int64(r.Slots) - 1) / int64(r.Slots)})
	switch {
	case errors.Is(err, tune.ErrInvalid):
		return tune.Result{}, failure(err)
	case err != nil:
		return tune.Result{}, errors.Wrap(err, "worker "+r.identity)
	}
	if r.Progress != nil {
		r.reporting.Lock()
		defer r.reporting.Unlock()
		r.Progress(tune.Entry{Trial: t.Trial, Result: results[0]})
	}
	return results[0], nil
}

const beatsPerTimeout = 10

// beat shows that the worker is alive, which is also how the activity hears that its search has ended.
// If the worker is stopping it gives the trial up, so that another need not wait for the silence.
func beat(ctx context.Context, giveUp context.CancelFunc) {
	ticker := time.NewTicker(activity.GetInfo(ctx).HeartbeatTimeout / beatsPerTimeout)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			activity.RecordHeartbeat(ctx)
		case <-activity.GetWorkerStopChannel(ctx):
			giveUp()
			return
		case <-ctx.Done():
			return
		}
	}
}
