package trainer

import (
	"bytes"
	"cmp"
	"context"
	"encoding"
	"encoding/gob"
	"fmt"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// Solve gives a layer, whose kernel is resolved, its tensors by least squares on the output of below, in room bytes.
// After an exact solve it returns each training row's leave-one-out prediction.
func (t Trainer) Solve(ctx context.Context, name string, below *rows.Source, layer *nodes.Expansion, penalty float64, room int64) (leftOut *rows.Source, err error) {
	if below.Dtype == tensor.Float64 {
		return (&solver[float64]{Trainer: t, name: name, below: below, layer: layer}).solve(ctx, penalty, room)
	}
	return (&solver[float32]{Trainer: t, name: name, below: below, layer: layer}).solve(ctx, penalty, room)
}

type solver[T simd.Float] struct {
	Trainer
	name  string
	below *rows.Source
	layer *nodes.Expansion

	// state is what a checkpoint keeps: a descent as far as it has come, or an exact solution.
	state struct {
		Descent        ridge.State
		Alpha, LeftOut simd.Matrix[T]
	}
	save Saver
}

func (s *solver[T]) solve(ctx context.Context, penalty float64, room int64) (leftOut *rows.Source, err error) {
	const defaultCenters = 6000
	n, l := len(s.Training), s.layer
	exact := s.Exact && n <= ridge.ExactRows[T](room) && cmp.Or(l.Count, n) >= n
	if !exact {
		l.Count = cmp.Or(l.Count, max(1, min(defaultCenters, ridge.MostUnknowns(room))))
	}
	centerRows, err := s.CenterRows(ctx, cmp.Or(l.Count, n))
	if err != nil {
		return nil, err
	}
	l.Count = len(centerRows)
	centers, err := s.below.Gather(ctx, centerRows)
	if err != nil {
		return nil, err
	}
	l.Centers, l.Bias = dense.Flat(centers), dense.Zeros(s.below.Dtype, l.Width)
	if err := s.resume(fmt.Appendln(nil, KernelFingerprint(l.Kernel), penalty, exact)); err != nil {
		return nil, err
	}
	p := ridge.Problem[T]{
		Kernel: l.Kernel, Ridge: penalty * float64(n), Weights: s.Select(s.Training).Weights,
		Targets: dense.Matrix[T](s.Tensor(s.Encoded(s.Training))),
		Read: func(from, to int) (simd.Matrix[T], error) {
			some, err := s.below.Gather(ctx, s.Training[from:to])
			return dense.Matrix[T](some), cmp.Or(errors.WithStack(ctx.Err()), err)
		},
	}
	if exact {
		leftOut, err = s.exactly(p, s.Continue(ctx))
	} else {
		err = s.descend(p, device.From(ctx), s.Continue(ctx))
	}
	if errors.Is(err, monitor.ErrStopped) {
		return nil, s.hurry(p)
	}
	if err != nil {
		return nil, err
	}
	return leftOut, s.save(s, true)
}

func (s *solver[T]) exactly(p ridge.Problem[T], proceed func() error) (*rows.Source, error) {
	if s.state.Alpha.Data == nil {
		alpha, leftOut, err := p.Exact(&linalg.Cholesky[T]{Continue: proceed})
		if err != nil {
			return nil, err
		}
		s.state.Alpha, s.state.LeftOut = alpha, leftOut
	}
	s.layer.Alpha = dense.Of(s.state.Alpha.Data, s.layer.Count, s.layer.Width)
	byRow := dense.Zeros(s.below.Dtype, s.Len(), s.layer.Width)
	for i, row := range s.Training {
		copy(dense.Matrix[T](byRow).Row(row), s.state.LeftOut.Row(i))
	}
	return rows.Stored(s.below.Dtype, byRow), nil
}

func (s *solver[T]) descend(p ridge.Problem[T], on device.Device, proceed func() error) error {
	d := &ridge.Descent[T]{Problem: p, State: s.state.Descent, Device: on, Continue: proceed}
	d.Progress = func(done, most int) { s.Step(s.name, done, most) }
	err := d.Run(dense.Matrix[T](s.layer.Centers), func() error {
		s.state.Descent = d.State
		return s.save(s, false)
	})
	if d.Steps > 0 && (err == nil || errors.Is(err, monitor.ErrStopped)) {
		s.layer.Alpha, err = dense.Of(d.Alpha().Data, s.layer.Count, s.layer.Width), nil
	}
	return err
}

// hurry solves a small part of the problem, for a solve that was stopped before it had any solution.
func (s *solver[T]) hurry(p ridge.Problem[T]) error {
	const centers, rows = 300, 2000
	l, n := s.layer, min(rows, p.Targets.Rows)
	l.Count = min(centers, l.Count)
	l.Centers = dense.Clone(dense.Rows(l.Centers, 0, l.Count))
	p.Targets, p.Weights = p.Targets.Band(0, n), p.Weights[:n]
	s.state.Descent, s.save = ridge.State{}, func(encoding.BinaryMarshaler, bool) error { return nil }
	return s.descend(p, nil, func() error { return nil })
}

// resume takes the solve's place in the checkpoint. Its centres tell the layers below from others.
func (s *solver[T]) resume(settings []byte) error {
	s.save = func(encoding.BinaryMarshaler, bool) error { return nil }
	if !s.Checkpoint.Kept() || s.Stopped() {
		return nil
	}
	saved, save, err := s.Checkpoint.Next(checkpoint.Digest(settings, s.layer.Centers.Raw))
	if s.save = save; saved != nil {
		err = errors.WithStack(gob.NewDecoder(bytes.NewReader(saved)).Decode(&s.state))
	}
	return err
}

// MarshalBinary returns the state.
func (s *solver[T]) MarshalBinary() ([]byte, error) {
	var raw bytes.Buffer
	err := gob.NewEncoder(&raw).Encode(s.state)
	return raw.Bytes(), errors.WithStack(err)
}
