package nodes

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&EachStep{}) }

// EachStep applies one layer at every step of a sequence.
//
//	x (n, steps, features) → (n, steps, the layer's outputs)
type EachStep struct{ Step Layer }

// Describe implements [Describer].
func (l *EachStep) Describe(f *Fields) {
	f.Type("each_step")
	f.Layer("step", &l.Step)
}

// Start implements [Layer].
func (l *EachStep) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	if s.err != nil {
		return s.err
	}
	shape := s.sample.Shape()
	if len(shape) != 3 {
		return errors.Errorf("its input has shape %v, but must be (rows, steps, features)", shape)
	}
	steps := dense.Over(s.sample.Dtype(), s.sample.Raw, shape[0]*shape[1], shape[2])
	return Sequence{l.Step}.Start(dense.Select(steps, rng.Perm(dense.Len(steps))), rng)
}

// Apply implements [Layer].
func (l *EachStep) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("EachStep")
	c.Operand("x", x, 3)
	return c.Then(func() (*gorgonia.Node, error) {
		return overRows(x, func(rows *gorgonia.Node) (*gorgonia.Node, error) { return s.Apply(rows, l.Step) })
	})
}

// overRows applies a function of a matrix to a vector, as one row, or to each step of (n, steps, features).
// It hands any other node to the function as it is, to be taken or refused.
func overRows(x *gorgonia.Node, f func(rows *gorgonia.Node) (*gorgonia.Node, error)) (*gorgonia.Node, error) {
	if !isFloat(x) || len(x.Shape()) != 1 && len(x.Shape()) != 3 {
		return f(x)
	}
	shape := x.Shape()
	outer := shape[:len(shape)-1]
	rows, err := op.Reshape(x, dense.Size(outer), shape[len(outer)])
	if err != nil {
		return nil, err
	}
	out, err := f(rows)
	if err != nil {
		return nil, err
	}
	return op.Reshape(out, slices.Concat(outer, out.Shape()[1:])...)
}

// overBoth is overRows for a function that has weights too. Those may be a vector, and the result then has no last axis.
func overBoth(x, weights *gorgonia.Node, f func(rows, columns *gorgonia.Node) (*gorgonia.Node, error)) (*gorgonia.Node, error) {
	columns, err := asColumn(weights)
	if err != nil {
		return nil, err
	}
	out, err := overRows(x, func(rows *gorgonia.Node) (*gorgonia.Node, error) { return f(rows, columns) })
	if err != nil || columns == weights {
		return out, err
	}
	return op.Reshape(out, out.Shape()[:len(out.Shape())-1]...)
}

// asColumn returns a vector as a matrix of one column, and any other node as it is.
func asColumn(x *gorgonia.Node) (*gorgonia.Node, error) {
	if !isFloat(x) || len(x.Shape()) != 1 {
		return x, nil
	}
	return op.Reshape(x, x.Shape()[0], 1)
}

func isFloat(x *gorgonia.Node) bool { return new(op.Checker).Float("x", x) }
