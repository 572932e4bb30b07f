package train

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/gob"
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"
)

// state is where a run stands between two steps.
type state struct {
	Curve []Epoch
	Best  float64
	Worse int      // epochs since the last that was as good as the best
	Kept  [][]byte // that epoch's weights

	// Steps and Loss are those of the epoch under way.
	Steps int
	Loss  float64

	// These are filled in only to be saved.
	Current       [][]byte
	Solver        []byte
	StepsPerEpoch int
}

// snapshot copies the weights and statistics, reusing into.
func (r *run) snapshot(into [][]byte) [][]byte {
	if into == nil {
		into = make([][]byte, len(r.machine.tensors))
	}
	for i, t := range r.machine.tensors {
		into[i] = append(into[i][:0], t.Raw...)
	}
	return into
}

func (r *run) restore(snapshot [][]byte) {
	for i, t := range r.machine.tensors {
		copy(t.Raw, snapshot[i])
	}
}

// unmoved reports whether the weights are still those that were kept.
func (r *run) unmoved() bool {
	n := len(r.machine.weights)
	return slices.EqualFunc(r.machine.tensors[:n], r.state.Kept[:n], func(t *tensor.Dense, kept []byte) bool { return bytes.Equal(t.Raw, kept) })
}

// MarshalBinary returns what [Problem.Resume] takes.
func (r *run) MarshalBinary() (_ []byte, err error) {
	s := r.state
	if r.finished() {
		return encode(s)
	}
	s.Current, s.StepsPerEpoch = r.snapshot(nil), r.StepsPerEpoch
	if solver, ok := r.solver.(encoding.BinaryMarshaler); ok {
		if s.Solver, err = solver.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	return encode(s)
}

func (r *run) resume() error {
	var s state
	if err := gob.NewDecoder(bytes.NewReader(r.Resume)).Decode(&s); err != nil {
		return errors.Wrap(err, "reading the state to resume from")
	}
	fits := func(snapshot [][]byte) bool {
		return slices.EqualFunc(r.machine.tensors, snapshot, func(t *tensor.Dense, raw []byte) bool { return len(t.Raw) == len(raw) })
	}
	if s.Current == nil {
		s.Current = s.Kept
	}
	if !fits(s.Kept) || !fits(s.Current) || s.Steps < 0 || r.Batches == nil && s.Steps >= r.StepsPerEpoch {
		return errors.New("the state to resume from is that of another network")
	}
	r.restore(s.Current)
	r.StepsPerEpoch = cmp.Or(r.StepsPerEpoch, s.StepsPerEpoch)
	r.state = state{Curve: s.Curve, Best: s.Best, Worse: s.Worse, Kept: s.Kept, Steps: s.Steps, Loss: s.Loss}
	if solver, ok := r.solver.(encoding.BinaryUnmarshaler); ok && s.Solver != nil {
		return solver.UnmarshalBinary(s.Solver)
	}
	return nil
}
