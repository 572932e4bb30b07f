package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
)

// trialsStage is the stage under which a search reports its progress.
const trialsStage = "trials"

// A stopError is how a run ends that a signal has stopped.
type stopError struct {
	signal syscall.Signal
	early  bool // there was nothing to keep yet
}

func (e stopError) Error() string {
	if e.early {
		return "interrupted during set-up, so there is no model to keep"
	}
	return "interrupted: the model is only the best so far"
}

// exitStatus follows the shells, where a signal gives 128 plus its number.
func exitStatus(err error) int {
	var stopped stopError
	switch {
	case errors.As(err, &stopped):
		return 128 + int(stopped.signal)
	case err != nil:
		return 1
	}
	return 0
}

// signals turns the first Ctrl-C or SIGTERM into a request to stop. A second one ends the program.
type signals struct {
	stop    chan struct{}
	cause   stopError   // set before stop closes
	begun   atomic.Bool // training has done something that is worth keeping
	release func()
}

func catchSignals() *signals {
	received := make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	s := &signals{stop: make(chan struct{})}
	s.release = sync.OnceFunc(func() {
		signal.Stop(received)
		close(received)
	})
	go func() {
		if first, ok := (<-received).(syscall.Signal); ok {
			s.release()
			s.cause = stopError{signal: first, early: !s.begun.Load()}
			close(s.stop)
		}
	}()
	return s
}

// caught returns a stopError once a signal has come.
func (s *signals) caught() error {
	if !halt.Asked(s.stop) {
		return nil
	}
	return s.cause
}

// supervise runs fit, and lets it stop early on a signal. But if there is nothing to keep yet it gives fit up,
// since parts of set-up cannot be interrupted.
func (s *signals) supervise(
	ctx context.Context, data *dataset.Set, options layerwise.Options, fit trainer,
) (*model.Model, error) {
	const farewell = 800 * time.Millisecond // in which a search on a cluster is told to stop
	const windingUp = "winding up; another signal ends the program at once"
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	report := options.Progress
	options.Stop, options.Progress = s.stop, func(p layerwise.Progress) {
		if p.Epochs > 0 || p.Stage == trialsStage && p.Step > 0 {
			s.begun.Store(true)
		}
		report(p)
	}
	var m *model.Model
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		m, err = fit(ctx, data, options)
	}()
	select {
	case <-done:
	case <-s.stop:
		report(layerwise.Progress{Stage: "interrupted", Progress: train.Progress{Warning: windingUp}})
	}
	if halt.Asked(s.stop) && s.cause.early {
		select {
		case <-done:
		case <-time.After(farewell):
		}
		return nil, s.cause
	}
	<-done
	return m, err
}
