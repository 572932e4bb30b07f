package tune

import (
	"context"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
)

// Options say how to run trials in this process. They change no trial's result.
type Options struct {
	// Budget, if set, ends the trials after this long, and Stop does so once it is closed.
	// Either keeps the results so far. Cancelling the context, by contrast, returns none.
	Budget time.Duration
	Stop   <-chan struct{}
	// Memory is the bytes to stay within, by running fewer folds at once than there are cores. 0 is the default of dataset.Options.
	Memory int64
	// Progress is called after each trial, by one goroutine at a time.
	Progress func(done, total int)
	// Checkpoint names a file that keeps each result. A trial that it holds for the same data is not run again.
	Checkpoint string
	// Warn is told of trouble that does not end the search, such as a failed write to Checkpoint.
	Warn func(message string)
}

func (o Options) warn(_ string, p train.Progress) {
	if o.Warn != nil {
		o.Warn(p.Warning)
	}
}

// Fit runs a search on all cores, and trains its winner on all of data.
func Fit(ctx context.Context, data *dataset.Set, c Config, options Options) (*model.Model, []Entry, error) {
	s, err := Run(ctx, data, c, options)
	if err != nil {
		return nil, nil, err
	}
	winner, err := s.Winner()
	if err != nil {
		return nil, s.Ranking(), err
	}
	m, err := winner.Fit(ctx, data, layerwise.Options{Memory: options.Memory, Stop: options.Stop})
	return m, s.Ranking(), err
}

// Run runs a search on all cores, and returns it when it is over.
func Run(ctx context.Context, data *dataset.Set, c Config, options Options) (*Search, error) {
	p, err := Describe(data)
	if err != nil {
		return nil, err
	}
	s, err := NewSearch(p, c)
	if err != nil {
		return nil, err
	}
	e, err := newEvaluator(data, p, options)
	if err != nil {
		return nil, err
	}
	progress := func(done, _ int) {
		if options.Progress != nil {
			options.Progress(len(s.tried)+done, s.space.Trials)
		}
	}
	for trials := s.Next(); len(trials) > 0; trials = s.Next() {
		results, err := e.evaluate(ctx, trials, progress)
		if err != nil {
			return nil, err
		}
		if err := s.Record(results); err != nil {
			return nil, err
		}
	}
	return s, nil
}
