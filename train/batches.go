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

// A Batch holds some rows for each input. If they are too few, as the last may be, they are repeated to fill it.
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
	var filled [2]int // the rows that the last input had, and took
	for input, value := range b {
		if input == nil || value == nil || len(value.Raw) == 0 {
			return errors.New("a batch has an input or a value that is nil or empty")
		}
		shape := input.Shape()
		if rows := dense.Size(value.Shape()) / dense.Size(shape[min(1, len(shape)):]); len(shape) > 0 && rows <= shape[0] && hasRows(value, shape) {
			// An input that holds several places for each row, as indices may, is short by the same share.
			if rows*filled[1] != filled[0]*shape[0] {
				return errors.Errorf("a batch has %d of %d rows for one input, and %d of %d for another", filled[0], filled[1], rows, shape[0])
			}
			if filled = [2]int{rows, shape[0]}; rows < shape[0] {
				value = dense.Cycle(dense.Over(value.Dtype(), dense.InRowOrder(value).Raw, dense.Batch(rows, shape[1:])...), 0, shape[0])
			}
		}
		if err := gorgonia.Let(input, value); err != nil {
			return errors.Wrapf(err, "the batch for %s", replay.Describe(input))
		}
	}
	return nil
}

// hasRows reports whether a value is rows of an input of some shape. A slice of one row has lost its first axis.
func hasRows(value *tensor.Dense, shape tensor.Shape) bool {
	got := value.Shape()
	return slices.Equal(got, shape[1:]) || len(got) > 0 && slices.Equal(got[1:], shape[1:])
}
