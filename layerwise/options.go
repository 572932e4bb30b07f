package layerwise

import (
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/train"
)

// ErrCollapsed is the cause of an error when a hidden layer ends up telling no rows apart.
var ErrCollapsed = objective.ErrCollapsed

// Options are the settings that every way of training shares.
type Options struct {
	// Seed fixes every random choice: the same seed on the same machine gives the same bits.
	Seed uint64

	// Validation is the data that early stopping watches. Without it, Holdout training rows are set aside.
	// A Holdout of 0 is a tenth of them and at most 5000, or none of fewer than 500. A negative one is none.
	Validation *dataset.Set
	Holdout    int

	// Exact makes centres of the training rows themselves, which can then be read from the model's file.
	// By default each centre is the mean of three rows or more, so a layer has at most a third as many centres as rows.
	Exact bool

	// Memory is the bytes that training aims to stay within, the data included. Frozen outputs and
	// features that do not fit are computed again for each batch. 0 is the default of dataset.Options.
	// A run that needs more even so is refused, with its size. Garbage comes on top, unless GOMEMLIMIT bounds it.
	Memory int64

	// Progress is called often, on the training goroutine.
	Progress func(Progress)
	// Stop, once closed, makes training finish within seconds and return the best model so far.
	// Cancelling the context, by contrast, returns no model.
	Stop <-chan struct{}

	// Checkpoint names a file that training keeps its state in, at the end of an epoch once
	// CheckpointEvery has passed (0 is 30 s), and on Stop. The same call, made again, goes on from there.
	// A path that cannot be written is an error at once; a write that fails later is a warning.
	// With the default solver it ends with the same bits; other solvers restart their momentum.
	Checkpoint      string
	CheckpointEvery time.Duration
}

// Progress says how far a stage has come. During set-up, such as computing features, Epochs is 0.
type Progress struct {
	Stage string
	train.Progress
}
