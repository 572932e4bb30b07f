package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/mercer/mercer/layerwise"
	"golang.org/x/term"
)

// progress draws a bar, if its writer is a terminal. A bar that cannot be drawn is no reason to stop training.
type progress struct {
	terminal io.Writer
	bar      *progressbar.ProgressBar
	last     layerwise.Progress
	drawn    time.Time
}

func newProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &progress{terminal: w}
	}
	return &progress{}
}

func (p *progress) update(now layerwise.Progress) {
	if p.terminal == nil || time.Since(p.drawn) < 100*time.Millisecond {
		return
	}
	if p.bar == nil || now.Stage != p.last.Stage || now.Steps != p.last.Steps || now.Step < p.last.Step {
		p.clear()
		p.bar = progressbar.NewOptions(now.Steps, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish())
	}
	text := now.Stage
	if now.Epochs > 0 {
		text += fmt.Sprintf(", epoch %d/%d, loss %.4f", now.Epoch, now.Epochs, now.Loss)
	}
	p.bar.Describe(text)
	_ = p.bar.Set(now.Step)
	p.last, p.drawn = now, time.Now()
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
