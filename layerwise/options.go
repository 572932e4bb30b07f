package layerwise

import (
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/train"
)

// ErrCollapsed is the cause of an error when a hidden layer ends up telling no rows apart.
var ErrCollapsed = errors.New("collapsed")

// Options are the settings that every way of training shares.
type Options struct {
	// Seed fixes every random choice: the same seed on the same machine gives the same bits.
	Seed uint64

	// Validation is the data that early stopping watches. Without it, Holdout training rows are set aside.
	// A Holdout of 0 is a tenth of them and at most 5000, or none of fewer than 500. A negative one is none.
	Validation *dataset.Set
	Holdout    int

	// ClassWeights weighs each class in the output layer's loss and in the validation error. See [Balanced].
	ClassWeights []float64

	// Memory is the bytes that training aims to stay within, the data included. Frozen outputs and
	// features that do not fit are computed again for each batch. 0 is 3.5 GiB.
	Memory int64

	// Progress is called often, on the training goroutine.
	Progress func(Progress)
	// Stop, once closed, makes training wind up within seconds and return the best model so far.
	// Cancelling the context, by contrast, returns no model.
	Stop <-chan struct{}

	// Checkpoint names a file that training keeps its state in, at the end of an epoch once
	// CheckpointEvery has passed (0 is 30 s). The same call, made again, goes on from there.
	// With the default solver it ends with the same bits; other solvers restart their momentum.
	Checkpoint      string
	CheckpointEvery time.Duration
}

// Progress says how far a stage has come. While it computes its features, Epochs is 0 and the steps are rows.
type Progress struct {
	Stage string
	train.Progress
}

// Balanced returns the class weights under which every class of data counts alike.
func Balanced(data *dataset.Set) []float64 {
	weights := make([]float64, len(data.ClassNames()))
	for _, label := range data.Labels {
		if label >= 0 && label < len(weights) {
			weights[label]++
		}
	}
	for class, count := range weights {
		weights[class] = float64(data.Len()) / (float64(len(weights)) * max(1, count))
	}
	return weights
}
