// Package monitor joins a fit to its caller, who hears of its progress and may stop it.
package monitor

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/train"
)

// A Monitor is the Stop and Progress of layerwise.Options.
type Monitor struct {
	Stop   <-chan struct{}
	Report func(stage string, p train.Progress)
}

// progress is layerwise.Progress, which cannot be imported here.
type progress interface {
	~struct {
		Stage string
		train.Progress
	}
}

// New returns a monitor. report may be nil.
func New[P progress](stop <-chan struct{}, report func(P)) Monitor {
	return Monitor{stop, func(stage string, p train.Progress) {
		if report != nil {
			report(P{stage, p})
		}
	}}
}

// Stopped reports whether the caller has asked the fit to finish early.
func (m Monitor) Stopped() bool { return halt.Asked(m.Stop) }

// Step reports the progress of work that has no epochs.
func (m Monitor) Step(stage string, done, total int) {
	m.Report(stage, train.Progress{Step: done, Steps: total})
}

// Warn reports trouble that does not end the fit.
func (m Monitor) Warn(stage string, cause error) {
	m.Report(stage, train.Progress{Warning: cause.Error(), Cause: cause})
}

// ErrStopped ends a computation that the caller has stopped.
var ErrStopped = errors.New("stopped")

// Continue returns the function that a long computation asks whether to go on.
func (m Monitor) Continue(ctx context.Context) func() error {
	return func() error {
		if ctx.Err() == nil && m.Stopped() {
			return ErrStopped
		}
		return errors.WithStack(ctx.Err())
	}
}
