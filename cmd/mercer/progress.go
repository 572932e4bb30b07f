package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/schollz/progressbar/v3"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
)

// progress draws a bar, if its writer is a terminal. A bar that cannot be drawn is no reason to stop training.
type progress struct {
	mutex    sync.Mutex
	cmd      *cobra.Command // nil once it is closed
	terminal io.Writer
	bar      *progressbar.ProgressBar
	last     layerwise.Progress
	drawn    time.Time
}

func newProgress(cmd *cobra.Command) *progress {
	if file, ok := unguarded(cmd.ErrOrStderr()); ok {
		return &progress{cmd: cmd, terminal: file}
	}
	return &progress{cmd: cmd}
}

func (p *progress) update(now layerwise.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.cmd == nil:
	case now.Warning != "":
		p.erase()
		p.cmd.PrintErrf("warning: %s: %s\n", now.Stage, setting.Reword(cmp.Or(now.Cause, errors.New(now.Warning)), flagOf(p.cmd)))
	default:
		p.draw(now)
	}
}

func (p *progress) draw(now layerwise.Progress) {
	if p.terminal == nil || time.Since(p.drawn) < 100*time.Millisecond {
		return
	}
	if p.bar == nil || now.Stage != p.last.Stage || now.Steps != p.last.Steps || now.Step < p.last.Step {
		p.erase()
		p.bar = progressbar.NewOptions(now.Steps,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish())
	}
	text := now.Stage
	if now.Epochs > 0 {
		text += fmt.Sprintf(", epoch %d/%d, loss %.4f", now.Epoch, now.Epochs, now.Loss)
	}
	p.bar.Describe(text)
	_ = p.bar.Set(now.Step)
	p.last, p.drawn = now, time.Now()
}

// clear frees the line for other text.
func (p *progress) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
}

// close clears the line for good, even if a run that was given up still reports.
func (p *progress) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
	p.cmd, p.bar = nil, nil
}

func (p *progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// withBar returns a context under which a model's explanations draw a bar, until done is called.
func withBar(cmd *cobra.Command, stage string) (_ context.Context, done func()) {
	bar := newProgress(cmd)
	watcher := monitor.New(nil, bar.update)
	return model.WithProgress(cmd.Context(), func(step, steps int) { watcher.Step(stage, step, steps) }), bar.close
}
