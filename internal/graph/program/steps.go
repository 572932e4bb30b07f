package program

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/term"
	"gorgonia.org/gorgonia"
)

// A step reads some slots and writes others. Any of them may be nil.
type step struct {
	reads, writes []*slot
	in, out       [][]byte
	run           func(in, out [][]byte) error
}

func (s *step) execute() error {
	for i, read := range s.reads {
		if read != nil {
			s.in[i] = read.raw
		}
	}
	return s.run(s.in, s.out)
}

// A builder adds a step for each term.
type builder struct {
	*Program
	constants *op.Constants
	runners   map[*term.Term]*op.Runner
	passes    map[*term.Term]*step // of the backward terms
}

func (b builder) add(t *term.Term) {
	switch t.Kind {
	case term.KindInput:
	case op.KindReshape, term.KindAlias:
		b.slots[t] = b.slots[t.Args[0]]
	case term.KindPick:
		b.slots[t] = b.passes[t.Args[0]].writes[t.Ints[0]]
	case term.KindLeaf:
		b.load(t)
	case term.KindBackward:
		b.backward(t)
	case term.KindForeign:
		b.compute(t, func(in, out [][]byte) error { return errors.Wrapf(foreign(t, in, out[0]), "the op %q", t.Foreign) })
	case term.KindCast:
		b.compute(t, func(in, out [][]byte) error {
			copy(out[0], dense.FromInts(t.Dtype(), dense.Over(t.Args[0].Dtype(), in[0], t.Size()).Ints()).Raw)
			return nil
		})
	default:
		runner := t.Op.Runner()
		if !slices.ContainsFunc(t.Present()[1:], func(arg *term.Term) bool { return arg.Viewed().Kind != term.KindLeaf }) {
			runner.Constants = b.constants
		}
		b.runners[t] = runner
		b.compute(t, func(in, out [][]byte) error {
			runner.Device = b.Device
			return runner.Forward(t.Training != nil && t.Training(), in, out[0])
		})
	}
}

func (b builder) step(args []*term.Term, writes []*slot, run func(in, out [][]byte) error) *step {
	s := &step{reads: make([]*slot, len(args)), writes: writes, in: make([][]byte, len(args)), out: make([][]byte, len(writes)), run: run}
	for i, arg := range args {
		if arg != nil {
			s.reads[i] = b.slots[arg]
			s.reads[i].lastUse = len(b.steps)
		}
	}
	b.steps = append(b.steps, s)
	return s
}

func (b builder) compute(t *term.Term, run func(in, out [][]byte) error) {
	b.slots[t] = slotFor(t)
	b.step(t.Args, []*slot{b.slots[t]}, run)
}

// load reads a leaf at each run, since it may have been given another value.
func (b builder) load(t *term.Term) {
	own := &slot{}
	b.slots[t] = own
	b.step(nil, nil, func(_, _ [][]byte) (err error) {
		value := t.Value()
		if value == nil {
			return errors.Errorf("the variable %q has no value, and is not among the inputs", t.Node.Name())
		}
		if own.raw, err = op.Elements(value, t.Dtype(), t.Shape()); err != nil {
			return errors.Wrapf(err, "the variable %q", t.Node.Name())
		}
		return nil
	})
}

func (b builder) backward(t *term.Term) {
	runner, args := b.runners[t.Of], len(t.Of.Args)
	grads := make([]*slot, args)
	for _, place := range t.Ints {
		grads[place] = slotFor(t.Args[place])
	}
	runner.BackwardFollows = true
	b.passes[t] = b.step(t.Args, grads, func(in, out [][]byte) error { return runner.Backward(in[:args], in[args], out) })
}

// foreign runs an op by its own Do. Its result is copied, since that may be one of its inputs.
func foreign(t *term.Term, in [][]byte, out []byte) error {
	values := make([]gorgonia.Value, len(in))
	for i, arg := range t.Args {
		raw := in[i]
		if t.Foreign.OverwritesInput() == i {
			raw = dense.CloneBytes(raw)
		}
		values[i] = op.ValueOver(arg.Dtype(), raw, arg.Shape())
	}
	value, err := t.Foreign.Do(values...)
	if err != nil {
		return err
	}
	raw, err := op.Elements(value, t.Dtype(), t.Shape())
	copy(out, raw)
	return errors.Wrap(err, "its result")
}
