package temporal

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/workflow"
)

// sendBudget gives a search that is already running this call's budget, which then holds even if the caller goes away.
func (s *session) sendBudget(ctx context.Context) error {
	if s.Budget == 0 {
		return nil
	}
	err := s.client.SignalWorkflow(ctx, s.id, "", budgetSignal, s.Budget)
	if errors.As(err, new(*serviceerror.NotFound)) {
		return nil // it has just ended
	}
	return errors.Wrap(err, "giving the running search its budget")
}

// A clock stops a workflow's search when the latest budget is spent.
type clock struct {
	budgets     workflow.ReceiveChannel
	stop        func()
	deadline    time.Time // zero if there is no budget
	cancelTimer func()
}

func startClock(ctx workflow.Context, budget time.Duration, stop func()) *clock {
	c := &clock{budgets: workflow.GetSignalChannel(ctx, budgetSignal), stop: stop, cancelTimer: func() {}}
	if budget > 0 {
		c.set(ctx, budget)
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for c.budgets.Receive(ctx, &budget) {
			c.set(ctx, budget)
		}
	})
	return c
}

func (c *clock) set(ctx workflow.Context, budget time.Duration) {
	c.cancelTimer()
	ctx, c.cancelTimer = workflow.WithCancel(ctx)
	c.deadline = workflow.Now(ctx).Add(budget)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, budget) == nil {
			c.stop()
		}
	})
}

// left returns the budget for the run that continues this one, or 0 if there is none.
func (c *clock) left(ctx workflow.Context) time.Duration {
	_ = workflow.Await(ctx, func() bool { return c.budgets.Len() == 0 }) // an unread signal would be lost
	if c.deadline.IsZero() {
		return 0
	}
	return max(time.Millisecond, c.deadline.Sub(workflow.Now(ctx)))
}
