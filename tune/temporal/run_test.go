package temporal

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/tune"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
)

func TestOnServer(t *testing.T) {
	t.Parallel()
	// With histories this short, every search of a few rounds continues as new.
	s := startServer(t, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=40")
	var tests sync.WaitGroup // they mostly wait, so t.Parallel's limit of one for each core would be slow
	for name, test := range map[string]func(*testing.T, *rig){
		"two processes": twoProcesses, "killed worker": killedWorker, "diverged trials": divergedTrials,
		"invalid trial": invalidTrialIsNotRetried, "bounded retries": boundedRetries, "other data": otherData,
		"no worker": noWorker, "stop": stopAndResume, "budget": budget, "attached budget": attachedBudget,
		"weights": weightsReachWorkers,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, newRig(t, s, 20)) }) })
	}
	tests.Wait()
}

func twoProcesses(t *testing.T, r *rig) {
	first, second := r.spawn("real"), r.spawn("real")
	s := r.session(Options{})
	s.heartbeat, s.patience = heartbeatTimeout, time.Minute
	for pollers := 0; pollers < 2 && pause(t.Context(), 50*time.Millisecond); {
		queue, err := r.client.DescribeTaskQueue(t.Context(), s.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
		testkit.Must(t, err)
		pollers = len(queue.GetPollers())
	}
	search, err := r.run(t.Context(), s)
	testkit.Must(t, err)
	r.check(search.Ranking(), tune.Evaluate)
	if a, b := first.kill(), second.kill(); a == 0 || b == 0 || a+b != r.config.Trials {
		t.Errorf("the workers ran %d and %d trials, want a share each of %d", a, b, r.config.Trials)
	}
	last, err := r.client.GetWorkflowHistory(t.Context(), s.id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
	testkit.Must(t, err)
	if last.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId() == "" {
		t.Error("the search never continued as new")
	}
	r.check(r.ranking(Options{}), tune.Evaluate) // a search that is over needs no worker
}

// interrupted starts a search, and kills its worker in the middle of the nth trial. The caller of Run goes away too.
func (r *rig) interrupted(nth int) {
	doomed := r.spawn(strconv.Itoa(nth))
	ctx, leave := context.WithCancel(r.t.Context())
	go func() {
		doomed.await(nth)
		leave()
	}()
	if _, err := r.run(ctx, r.session(Options{})); !errors.Is(err, context.Canceled) {
		r.t.Fatalf("got %v, want the context's error", err)
	}
	doomed.kill()
}

// finishWithoutRepeats checks that a new worker and a second call finish the search, and repeat none of the finished trials.
func (r *rig) finishWithoutRepeats(finished int) {
	begun, _ := r.serve(1, nil, madeUp)
	r.check(r.ranking(Options{}), madeUp)
	if got := int(begun.Load()); got != r.config.Trials-finished {
		r.t.Errorf("%d more trials ran, want %d", got, r.config.Trials-finished)
	}
}

func killedWorker(t *testing.T, r *rig) {
	r.interrupted(10)
	said := newNotices()
	s := r.session(Options{Notice: said.add})
	s.patience = time.Second
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = r.run(ctx, s) }()
	said.await(t, "attached to the running search")
	said.await(t, "no worker answers")
	r.finishWithoutRepeats(9)
}

func TestServerRestart(t *testing.T) {
	t.Parallel()
	s := startServer(t, onDisk(t)...)
	r := newRig(t, s, 20)
	r.interrupted(10)
	said, waited := newNotices(), make(chan error)
	waiting := r.session(Options{Notice: said.add})
	waiting.patience = time.Second
	go func() {
		_, err := r.run(t.Context(), waiting)
		waited <- err
	}()
	said.await(t, "attached")
	s.stop()
	said.await(t, "server does not answer")
	s.start(t)
	r.client = s.Client() // the first client is still waiting to reconnect
	r.finishWithoutRepeats(9)
	testkit.Must(t, <-waited)
}

func divergedTrials(t *testing.T, r *rig) {
	r.config.Trials, r.config.Pins = 3, tune.Pins{Solver: "sgd", Rate: 1e38}
	begun, _ := r.serve(1, nil, tune.Evaluate)
	ranking := r.ranking(Options{})
	r.check(ranking, tune.Evaluate)
	if !slices.ContainsFunc(ranking, func(e tune.Entry) bool { return e.Result.Failure != "" }) || begun.Load() != 3 {
		t.Errorf("%d runs gave %v, want 3 and a failure", begun.Load(), ranking)
	}
}

func invalidTrialIsNotRetried(t *testing.T, r *rig) {
	r.config.Trials = 1
	begun, _ := r.serve(1, func(context.Context, int64) error { return errors.Wrap(tune.ErrInvalid, "a fold has one class") }, madeUp)
	_, err := r.run(t.Context(), r.session(Options{}))
	testkit.Fails(t, err, "a fold has one class")
	if !errors.Is(err, tune.ErrInvalid) || begun.Load() != 1 {
		t.Errorf("%d runs gave %v, want one and ErrInvalid", begun.Load(), err)
	}
}

func boundedRetries(t *testing.T, r *rig) {
	r.config.Trials = 1
	begun, _ := r.serve(1, func(context.Context, int64) error { return errors.New("no room") }, madeUp)
	_, err := r.run(t.Context(), r.session(Options{}))
	testkit.Fails(t, err, "failed 5 times", "no room")
	if begun.Load() != maxAttempts {
		t.Errorf("the trial ran %d times, want %d", begun.Load(), maxAttempts)
	}
}

func otherData(t *testing.T, r *rig) {
	testkit.Must(t, os.Remove(r.source.Path))
	r.serve(1, nil, madeUp)
	_, err := r.run(t.Context(), r.session(Options{}))
	testkit.Fails(t, err, "worker ", "cannot read the data", r.source.Path)
	writeTable(t, r.source.Path, 2)
	_, err = r.run(t.Context(), r.session(Options{}))
	testkit.Fails(t, err, "worker ", r.source.Path+" differs")
	writeTable(t, r.source.Path, 1)
	r.check(r.ranking(Options{}), madeUp)
}

func noWorker(t *testing.T, r *rig) {
	s := r.session(Options{})
	s.patience = 200 * time.Millisecond
	_, err := r.run(t.Context(), s)
	testkit.Fails(t, err, "no worker serves the task queue", "mercer worker")
}

func stopAndResume(t *testing.T, r *rig) {
	const finished = 9
	stop, cancelled := make(chan struct{}), make(chan struct{})
	var once sync.Once
	_, stopWorker := r.serve(1, func(ctx context.Context, nth int64) error {
		if nth <= finished {
			return nil
		}
		once.Do(func() {
			close(stop)
			context.AfterFunc(ctx, func() { close(cancelled) })
		})
		_, err := hang(ctx)
		return err
	}, madeUp)
	var last tally
	ranking := r.ranking(Options{Stop: stop, Progress: func(done, total int) { last = tally{done, total} }})
	if len(ranking) != finished || last != (tally{finished, r.config.Trials}) {
		t.Errorf("the stopped search ranks %d trials and reports %v, want %d", len(ranking), last, finished)
	}
	<-cancelled
	stopWorker()
	r.finishWithoutRepeats(finished)
}

func budget(t *testing.T, r *rig) {
	r.serve(1, func(ctx context.Context, _ int64) error {
		_, err := hang(ctx)
		return err
	}, madeUp)
	said := newNotices()
	if got := r.ranking(Options{Budget: time.Second, Notice: said.add}); len(got) != 0 {
		t.Errorf("%d trials are ranked, but none finished", len(got))
	}
	said.await(t, "ended early")
}

func weightsReachWorkers(t *testing.T, r *rig) {
	table := "x,y,w\n" + strings.Repeat("1,a,2\n2,b,3\n3,a,0.5\n", 10)
	testkit.Must(t, os.WriteFile(r.source.Path, []byte(table), 0o600))
	r.source.Options, r.config.Trials = dataset.Options{Weight: "w"}, 1
	var err error
	r.data, _, err = dataset.Read(r.source.Path, r.source.Options)
	testkit.Must(t, err)
	r.serve(1, nil, func(ctx context.Context, data *dataset.Set, trials []tune.Trial, o tune.Options) (
		[]tune.Result, error,
	) {
		if len(data.Weights) == 0 || !slices.Equal(data.Weights, r.data.Weights) {
			t.Errorf("the worker has the weights %v", data.Weights)
		}
		return madeUp(ctx, data, trials, o)
	})
	r.check(r.ranking(Options{}), madeUp)
}

func attachedBudget(t *testing.T, r *rig) {
	ctx, leave := context.WithCancel(t.Context())
	r.serve(1, func(ctx context.Context, _ int64) error {
		leave()
		_, err := hang(ctx)
		return err
	}, madeUp)
	if _, err := r.run(ctx, r.session(Options{Budget: time.Hour})); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	said := newNotices()
	r.ranking(Options{Budget: time.Second, Notice: said.add})
	said.await(t, "attached")
	said.await(t, "ended early")
}

func TestBadSettingsNeedNoServer(t *testing.T) {
	source, data := writeTable(t, filepath.Join(t.TempDir(), "table.csv"), 1)
	for want, config := range map[string]tune.Config{"Kernel": {Pins: tune.Pins{Kernel: "cubic"}}, "at most 50000": {Trials: maxTrials + 1}} {
		_, err := Run(t.Context(), nil, source, data, config, Options{})
		if testkit.Fails(t, err, want); !errors.Is(err, tune.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
	testkit.Fails(t, Work(t.Context(), nil, WorkerOptions{Slots: -1}), "Slots is -1")
}

// BenchmarkOverhead runs one search of trials that take no time, on two workers of four slots. Give their number as -benchtime 10000x.
func BenchmarkOverhead(b *testing.B) {
	r := newRig(b, startServer(b, onDisk(b)...), b.N)
	r.serve(4, nil, madeUp)
	r.serve(4, nil, madeUp)
	b.ResetTimer()
	search, err := Run(b.Context(), r.client, r.source, r.data, r.config, Options{Queue: b.Name()})
	b.StopTimer()
	testkit.Must(b, err)
	r.check(search.Ranking(), madeUp)
	runs, err := r.client.ListWorkflow(b.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	testkit.Must(b, err)
	var events, bytes int64
	for _, run := range runs.GetExecutions() {
		events, bytes = max(events, run.GetHistoryLength()), max(bytes, run.GetHistorySizeBytes())
	}
	b.ReportMetric(float64(len(runs.GetExecutions())), "histories")
	b.ReportMetric(float64(events), "max-events")
	b.ReportMetric(float64(bytes), "max-bytes")
}
