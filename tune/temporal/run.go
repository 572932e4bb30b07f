package temporal

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/tune"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"
)

const (
	heartbeatTimeout = 20 * time.Second
	// answerTimeout is how long the server or a worker may take before it is reported missing.
	answerTimeout = 10 * time.Second
)

// Options say how to run a search on a cluster. They change no trial's result.
type Options struct {
	// Queue is the task queue that the workers serve; "" is "mercer".
	Queue string
	// Budget, if set, ends the search this long after the call, in place of any budget that a running search had.
	// Stop ends it once it is closed. Either keeps the results so far.
	// Cancelling the context, by contrast, leaves the search running.
	Budget time.Duration
	Stop   <-chan struct{}
	// Progress is called about once a second. If the number of trials is left to its default, total is those proposed so far.
	Progress func(done, total int)
	// Notice is told, in words, which workflow the search is, and when the server or the workers fall silent.
	// It and Progress are called by one goroutine at a time.
	Notice func(message string)
}

// Run runs a search on the workers of a cluster, and returns it when it is over. data is what source reads as.
//
// If the same search is running it attaches to that, and if that has ended early it goes on from there. It refuses to
// start one that no worker would take up. Once started, it waits out any absence of the server or the workers.
func Run(ctx context.Context, c client.Client, source Source, data *dataset.Set, config tune.Config, options Options) (*tune.Search, error) {
	s := &session{Options: options, client: c, heartbeat: heartbeatTimeout, patience: answerTimeout}
	return s.run(ctx, source, data, config)
}

// A session is one call of Run.
type session struct {
	Options
	client              client.Client
	heartbeat, patience time.Duration
	id                  string
}

func (s *session) run(ctx context.Context, source Source, data *dataset.Set, config tune.Config) (*tune.Search, error) {
	r, err := s.newRequest(source, data, config)
	if err != nil {
		return nil, err
	}
	s.Queue = cmp.Or(s.Queue, defaultQueue)
	if s.id, err = workflowID(s.Queue, r); err != nil {
		return nil, err
	}
	if err := s.join(ctx, r); err != nil {
		return nil, err
	}
	l, err := s.follow(ctx)
	if err != nil {
		return nil, err
	}
	p, err := l.restore()
	if err != nil {
		return nil, errors.Wrapf(err, "the workflow %s", s.id)
	}
	for !p.over() {
		if err := p.advance(); err != nil {
			return nil, err
		}
	}
	if s.progress(p.tally()); p.finished() < len(p.Results) {
		s.notice("the search ended early, after %d trials: run it again to go on", p.finished())
	}
	return p.search, nil
}

// newRequest refuses bad settings before anything reaches the server.
func (s *session) newRequest(source Source, data *dataset.Set, config tune.Config) (request, error) {
	switch {
	case source.Path == "":
		return request{}, errors.Wrap(tune.ErrInvalid, "the workers need the data's path")
	case s.Budget < 0:
		return request{}, setting.Errorf("{Budget} is %v, but must not be negative: %v", s.Budget, tune.ErrInvalid)
	case config.Trials > maxTrials:
		return request{}, setting.Errorf("{Trials} is %d, but Temporal's payloads hold the results of at most %d: %v",
			config.Trials, maxTrials, tune.ErrInvalid)
	}
	problem, err := tune.Describe(data)
	if err != nil {
		return request{}, err
	}
	p, err := newPosition(problem, config)
	if err != nil {
		return request{}, err
	}
	for _, path := range []*string{&source.Path, &source.Options.LabelFile} {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return request{}, errors.WithStack(err)
		}
	}
	hash, err := checkpoint.Hash(data)
	return request{Data: reference{source, hash}, Ledger: p.ledger, Budget: s.Budget, Heartbeat: s.heartbeat}, err
}

// workflowID is the same for the same search, whatever its budget.
func workflowID(queue string, r request) (string, error) {
	id, err := digest(struct {
		Queue, FirstRound string
		Data              reference
		Config            tune.Config
	}{queue, r.Ledger.Digest, r.Data, r.Ledger.Config})
	return "mercer-search-" + id, err
}

// workflowTaskTimeout allows for restoring the search, yet soon gives up on a worker that died in the middle of a step.
func workflowTaskTimeout(trials int) time.Duration {
	return 10*time.Second + time.Duration(trials)*2*time.Millisecond
}

// join sees to it that the search is running, or is over.
func (s *session) join(ctx context.Context, r request) error {
	found, err := s.client.DescribeWorkflow(ctx, s.id, "")
	var absent *serviceerror.NotFound
	switch {
	case errors.As(err, &absent):
		return s.start(ctx, r, "started")
	case err != nil:
		return errors.Wrap(err, "asking the Temporal server for the search")
	case found.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
		s.notice("attached to the running search %s", s.id)
		return s.sendBudget(ctx)
	}
	// A workflow that was terminated leaves no ledger, and another version's is of no use.
	earlier, err := s.outcome(ctx)
	if err != nil && !errors.As(err, new(remoteError)) {
		return err
	}
	p, err := earlier.restore()
	switch {
	case err != nil:
		return s.start(ctx, r, "started afresh")
	case p.over():
		s.notice("the search %s is over already", s.id)
		return nil
	}
	r.Ledger = earlier
	return s.start(ctx, r, fmt.Sprintf("resumed, after %d trials,", earlier.finished()))
}

func (s *session) start(ctx context.Context, r request, how string) error {
	if err := s.awaitWorker(ctx); err != nil {
		return err
	}
	_, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: s.id, TaskQueue: s.Queue, WorkflowTaskTimeout: workflowTaskTimeout(r.Ledger.Config.Trials),
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, searchWorkflow, r)
	if err != nil {
		return errors.Wrap(err, "starting the search")
	}
	s.notice("%s the search %s", how, s.id)
	return nil
}

// follow waits for the workflow's end, and meanwhile reports on it and passes a stop on.
func (s *session) follow(ctx context.Context) (ledger, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel(nil)
	helpers.Go(func() { s.watch(ctx) })
	helpers.Go(func() { cancel(s.relayStop(ctx)) })
	for {
		l, err := s.outcome(ctx)
		if !isOutage(err) && ctx.Err() == nil {
			return l, err
		}
		if !pause(ctx, s.patience/10) {
			return ledger{}, errors.WithStack(context.Cause(ctx))
		}
	}
}

// outcome waits for the workflow's end. It returns the ledger even with an error, where there is one.
func (s *session) outcome(ctx context.Context) (l ledger, err error) {
	err = s.client.GetWorkflow(ctx, s.id, "").Get(ctx, &l)
	var (
		ended  *sdk.WorkflowExecutionError
		failed *sdk.ApplicationError
	)
	switch {
	case errors.As(err, &failed) && failed.Details(&l) == nil:
		return l, errors.WithStack(remoteError{fmt.Sprintf("%s; the search keeps its %d finished trials for when it is run again", failed.Message(), l.finished()), failed.Type()})
	case errors.As(err, &ended):
		return l, errors.WithStack(remoteError{message: fmt.Sprintf("the workflow %s ended: %v", s.id, ended.Unwrap())})
	}
	return l, errors.Wrap(err, "waiting for the search")
}

func (s *session) notice(format string, args ...any) {
	if s.Notice != nil {
		s.Notice(fmt.Sprintf(format, args...))
	}
}

func (s *session) progress(t tally) {
	if s.Progress != nil {
		s.Progress(t.Done, t.Total)
	}
}
