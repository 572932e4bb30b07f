package trainer

import (
	"encoding"
	"fmt"
	"slices"

	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/train"
)

// A Checkpoint holds the state of each run of the epoch loop, or of a solve, so far. All that happens between
// those runs follows from the seed, so a resumed fit repeats it and finds the same features.
type Checkpoint struct {
	*checkpoint.File[[]Run]
	next int
}

// A Run is the saved state of one run, and the fingerprint of its settings.
type Run struct {
	Fingerprint string
	State       []byte
}

// A Saver is offered a run's state, as train.Problem's Checkpoint is.
type Saver = func(state encoding.BinaryMarshaler, last bool) error

// Next returns the state from which the next run resumes, or nil, and the function by which it saves its own.
func (c *Checkpoint) Next(fingerprint string) (resume []byte, save Saver, err error) {
	index := c.next
	if c.next++; index == len(c.State) {
		c.State = append(c.State, Run{Fingerprint: fingerprint})
	}
	if c.State[index].Fingerprint != fingerprint {
		return nil, nil, c.Foreign("other settings, or on another device") // which rounds the starting weights otherwise
	}
	return c.State[index].State, func(state encoding.BinaryMarshaler, last bool) (err error) {
		if last || c.Due() {
			if c.State[index].State, err = state.MarshalBinary(); err == nil {
				c.Changed()
			}
		}
		return err
	}, nil
}

// fingerprint identifies a run of the epoch loop by its settings, its ops, and the weights that it starts from.
func fingerprint(p train.Problem, c train.Config, penalty float64, o Objective) string {
	settings := fmt.Appendln(nil, p.Seed, c.Epochs, c.BatchSize, c.Rate, c.Patience, c.Overfit, c.WeightDecay, penalty, o.Traits().Fingerprint)
	if c.Solver != nil {
		settings = fmt.Appendf(settings, "%T", c.Solver())
	}
	if c.Schedule != nil {
		settings = fmt.Appendln(settings, c.Schedule(0, 10000), c.Schedule(3000, 10000), c.Schedule(9000, 10000))
	}
	parts := [][]byte{settings, o.Targets([]int{0}).Raw}
	for _, n := range replay.Below(nil, p.Cost) {
		parts = append(parts, fmt.Append(nil, n.Op(), n.Shape()))
		if t, err := op.Tensor(n.Value()); err == nil && slices.Contains(p.Weights, n) {
			parts = append(parts, t.Raw)
		}
	}
	return checkpoint.Digest(parts...)
}

// KernelFingerprint tells one kernel from another by its values, since a user's may print as an address.
func KernelFingerprint(k kernel.Kernel) []float64 {
	near, _ := k.At(0.01)
	far, _ := k.At(100)
	return []float64{near, far}
}
