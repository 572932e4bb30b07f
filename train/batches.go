package train

import (
	"iter"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/random"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Batch holds a value for each input. One that has too few rows, as the last may, is filled up by repeating them.
type Batch map[*gorgonia.Node]*tensor.Dense

// A feed binds the inputs for a step.
type feed func(step int) error

// feeds yields one for each step of an epoch, from some step on.
func (r *run) feeds(epoch, from int) iter.Seq[feed] {
	if r.Batches == nil {
		return r.shuffled(epoch, from)
	}
	return func(yield func(feed) bool) {
		skip := from
		for batch, err := range r.Batches {
			if skip--; (skip < 0 || err != nil) && !yield(func(int) error { return batch.bind(err) }) {
				return
			}
		}
	}
}

func (r *run) shuffled(epoch, from int) iter.Seq[feed] {
	return func(yield func(feed) bool) {
		row := random.Permutation(r.Rows, random.New(r.Seed, random.Stream(epoch)))
		for first := from * r.BatchSize; first < r.Rows; first += r.BatchSize {
			rows := make([]int, r.BatchSize)
			for i := range rows {
				rows[i] = row((first + i) % r.Rows)
			}
			if !yield(func(step int) error { return r.Feed(step, rows) }) {
				return
			}
		}
	}
}

// bind binds the inputs, unless reading the batch has failed.
func (b Batch) bind(readErr error) error {
	if readErr != nil {
		return readErr
	}
	rows := 0
	for input, value := range b {
		if input == nil || value == nil || len(value.Raw) == 0 {
			return errors.New("a batch has an input or a value that is nil or empty")
		}
		shape, got := input.Shape(), value.Shape()
		if len(shape) > 0 && len(got) == len(shape) && got[0] < shape[0] && slices.Equal(got[1:], shape[1:]) {
			if rows != 0 && rows != got[0] {
				return errors.Errorf("a batch has %d rows for one input and %d for another", rows, got[0])
			}
			rows, value = got[0], dense.Cycle(dense.InRowOrder(value), 0, shape[0])
		}
		if err := gorgonia.Let(input, value); err != nil {
			return errors.Wrapf(err, "the batch for %s", replay.Describe(input))
		}
	}
	return nil
}
