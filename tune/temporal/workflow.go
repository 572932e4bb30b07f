package temporal

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/tune"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// These names are in stored histories, and must not change.
const (
	searchWorkflow = "mercer.Search"
	trialActivity  = "mercer.Trial"
	progressQuery  = "progress"
	budgetSignal   = "budget"
	failureType    = "Failed"
	invalidType    = "Invalid" // a failure whose cause is tune.ErrInvalid
)

const (
	maxAttempts  = 5
	longestTrial = 7 * 24 * time.Hour // Temporal needs a limit, but heartbeats are what find a dead worker

	// Temporal allows 2000 pending activities, 4 MB in one transaction and 51,200 events in one history.
	maxPendingTrials = 500
	maxPendingBytes  = 1 << 20
	maxHistoryEvents = 8000
)

// A request is the input of a search's workflow, and of each run that continues it.
type request struct {
	Data      reference     `json:"data"`
	Ledger    ledger        `json:"ledger"`
	Budget    time.Duration `json:"budget,omitempty"` // what is left of it
	Heartbeat time.Duration `json:"heartbeat"`        // the silence after which a worker is taken for dead
}

// A task is the input of a trial's activity.
type task struct {
	Data  reference  `json:"data"`
	Trial tune.Trial `json:"trial"`
}

// search is the workflow. However it ends, its result or its error holds the ledger, from which it can be resumed.
func search(ctx workflow.Context, r request) (ledger, error) {
	p, err := r.Ledger.restore()
	if err != nil {
		return ledger{}, failure(err, r.Ledger)
	}
	if err := workflow.SetQueryHandler(ctx, progressQuery, func() (tally, error) { return p.tally(), nil }); err != nil {
		return ledger{}, failure(err, p.ledger)
	}
	ctx, stop := workflow.WithCancel(ctx)
	defer stop()
	clock := startClock(ctx, r.Budget, stop)
	for !p.over() {
		if err = runRound(ctx, r, p); ctx.Err() != nil {
			break
		}
		if err == nil {
			err = p.advance()
		}
		if err != nil {
			return ledger{}, failure(err, p.ledger)
		}
		if info := workflow.GetInfo(ctx); !p.over() && (info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() > maxHistoryEvents) {
			r.Ledger, r.Budget = p.ledger, clock.left(ctx)
			return ledger{}, workflow.NewContinueAsNewError(ctx, searchWorkflow, r)
		}
	}
	return p.ledger, nil
}

// runRound fills in the round's unfinished results, until the first error.
func runRound(ctx workflow.Context, r request, p *position) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestTrial,
		HeartbeatTimeout:    r.Heartbeat,
		RetryPolicy:         &sdk.RetryPolicy{InitialInterval: r.Heartbeat / 20, MaximumAttempts: maxAttempts},
	})
	var (
		selector, results = workflow.NewSelector(ctx), p.awaited()
		pending, bytes    int
		failed            error
	)
	for i, trial := range p.round {
		if !results[i].Unfinished {
			continue
		}
		for failed == nil && (pending >= maxPendingTrials || bytes >= maxPendingBytes) {
			selector.Select(ctx)
		}
		input, err := json.Marshal(task{r.Data, trial})
		if failed != nil || err != nil {
			return cmp.Or(failed, errors.WithStack(err))
		}
		pending, bytes = pending+1, bytes+len(input)
		selector.AddFuture(workflow.ExecuteActivity(ctx, trialActivity, json.RawMessage(input)), func(f workflow.Future) {
			pending, bytes = pending-1, bytes-len(input)
			var result tune.Result
			if err := f.Get(ctx, &result); err != nil {
				failed = explain(err, trial)
			} else {
				results[i] = result
			}
		})
	}
	// After an error or a stop, take what has already come in.
	for pending > 0 && (failed == nil || selector.HasPending()) {
		selector.Select(ctx)
	}
	return failed
}

// explain takes the SDK's wrapping off a trial's error.
func explain(err error, trial tune.Trial) error {
	var cause *sdk.ApplicationError
	switch {
	case sdk.IsTimeoutError(err):
		return errors.Errorf("the trial %q was tried %d times, and its last worker died or fell silent: it may need more memory", trial, maxAttempts)
	case !errors.As(err, &cause):
		return err
	case cause.NonRetryable():
		return remoteError{cause.Message(), cause.Type()}
	}
	return errors.Errorf("the trial %q failed %d times, last on %s", trial, maxAttempts, cause.Message())
}

// failure returns an error for Temporal not to retry.
func failure(err error, details ...any) error {
	kind := failureType
	if errors.Is(err, tune.ErrInvalid) {
		kind = invalidType
	}
	return sdk.NewNonRetryableApplicationError(err.Error(), kind, nil, details...)
}

// A remoteError is how an activity or a workflow ended, as against a failure to learn of that.
type remoteError struct{ message, kind string }

func (e remoteError) Error() string { return e.message }

func (e remoteError) Is(target error) bool { return target == tune.ErrInvalid && e.kind == invalidType }
