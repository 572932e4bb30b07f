package temporal

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
)

// pause reports whether ctx outlasts d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// isOutage recognises the errors of a server that is down, restarting or overloaded.
func isOutage(err error) bool {
	return errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
		errors.As(err, new(*serviceerror.Canceled)) || errors.As(err, new(*serviceerror.ResourceExhausted)) ||
		errors.Is(err, context.DeadlineExceeded)
}

// awaitWorker gives workers that are just starting the time to show up.
func (s *session) awaitWorker(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < s.patience; {
		queue, err := s.client.DescribeTaskQueue(ctx, s.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		if err != nil || len(queue.GetPollers()) > 0 {
			return errors.Wrap(err, "asking the Temporal server for its workers")
		}
		if !pause(ctx, s.patience/50) {
			return errors.WithStack(ctx.Err())
		}
	}
	return errors.Errorf("no worker serves the task queue %q: start one, with the same server and namespace (mercer worker --temporal ADDRESS)", s.Queue)
}

// watch reports progress, and each change in what the search is waiting for, until ctx ends.
func (s *session) watch(ctx context.Context) {
	var reported string
	for pause(ctx, s.patience/10) {
		t, err := s.askProgress(ctx)
		trouble := ""
		if err == nil {
			s.progress(t)
		} else {
			trouble = s.diagnose(ctx)
		}
		switch {
		case ctx.Err() != nil || trouble == reported:
		case trouble == "":
			s.notice("the search goes on")
		default:
			s.notice("%s; the search keeps its finished trials, and waits", trouble)
		}
		reported = trouble
	}
}

// askProgress needs both the server and a worker, so it tests them too.
func (s *session) askProgress(ctx context.Context) (t tally, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	answer, err := s.client.QueryWorkflow(ctx, s.id, "", progressQuery)
	if err == nil {
		err = answer.Get(&t)
	}
	return t, errors.WithStack(err)
}

func (s *session) diagnose(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, s.patience/2)
	defer cancel()
	if _, err := s.client.DescribeWorkflow(ctx, s.id, ""); err != nil {
		return "the Temporal server does not answer"
	}
	return "no worker answers on the task queue " + s.Queue
}

// relayStop cancels the workflow once Stop closes. It returns when ctx ends, or with an error if the stop is not heeded.
func (s *session) relayStop(ctx context.Context) error {
	select {
	case <-s.Stop:
	case <-ctx.Done():
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*s.patience)
	defer cancel()
	if err := s.client.CancelWorkflow(ctx, s.id, ""); err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
		return errors.Wrapf(err, "the search %s could not be stopped", s.id)
	}
	<-ctx.Done()
	return errors.Errorf("no worker answers, so the search %s will stop only when one does; it keeps its finished trials", s.id)
}
