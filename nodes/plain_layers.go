package nodes

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/ops"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Dense is the ordinary layer x·Weights + Bias. Each row of x is flattened.
type Dense struct {
	Width  int     // outputs
	Spread float64 // the outputs' standard deviation at the start; 0 is 1

	Weights *tensor.Dense // (inputs, Width)
	Bias    *tensor.Dense // (Width)
}

// Start implements [Layer].
func (l *Dense) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	if s.err == nil {
		s.linear(l, &l.Weights, &l.Bias, dense.RowSize(s.sample), l.Width, l.Spread)
	}
	return s.err
}

// Apply implements [Layer].
func (l *Dense) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	weights, bias := s.LearnPenalized("weights", l.Weights), s.Learn("bias", l.Bias)
	c := check("Dense")
	rows, shape := c.batch("x", x), c.node("weights", weights, 2)
	c.same("a row of x has %d values", dense.Size(rows[1:]), "weights has %d rows", shape[0])
	c.same("weights has %d columns", shape[1], "bias has %d elements", c.node("bias", bias, 1)[0])
	return c.then(func() (*gorgonia.Node, error) { return ops.Linear(x, weights, bias) })
}

// weightless is a layer with nothing to start.
type weightless struct{}

// Start does nothing.
func (weightless) Start(*tensor.Dense, *rand.Rand) error { return nil }

// ReLU is max(x, 0).
type ReLU struct{ weightless }

// Apply implements [Layer].
func (*ReLU) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("ReLU")
	c.node("x", x, 0)
	return c.then(func() (*gorgonia.Node, error) { return ops.ReLU(x) })
}

// Tanh is the hyperbolic tangent.
type Tanh struct{ weightless }

// Apply implements [Layer].
func (*Tanh) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Tanh(x) }

// Dropout zeroes each element with probability Rate in training, and scales up the rest to match.
type Dropout struct {
	weightless
	Rate float64
}

// Apply implements [Layer].
func (l *Dropout) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Dropout")
	c.node("x", x, 0)
	c.require(l.Rate >= 0 && l.Rate < 1, func() error { return errors.Errorf("Rate is %v, but must be at least 0 and below 1", l.Rate) })
	return c.then(func() (*gorgonia.Node, error) {
		if !s.training || l.Rate == 0 {
			return x, nil
		}
		return ops.Dropout(x, l.Rate, s.newNoise())
	})
}

// Parallel gives its input to each branch, and joins their outputs along the second axis.
// With a kernel layer in one branch and a [Dense] in another, it kernelises part of a layer.
type Parallel []Layer

// Start implements [Layer].
func (p Parallel) Start(sample *tensor.Dense, rng *rand.Rand) error {
	for _, branch := range p {
		if err := (Sequence{branch}).Start(sample, rng); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements [Layer].
func (p Parallel) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	if len(p) == 0 {
		return nil, errors.New("it has no branches")
	}
	outputs := make(gorgonia.Nodes, len(p))
	c := check("Parallel")
	for i, branch := range p {
		var err error
		if outputs[i], err = s.Apply(x, branch); err != nil {
			return nil, err
		}
		shape, first := c.batch("a branch's output", outputs[i]), c.batch("a branch's output", outputs[0])
		c.require(shape[0] == first[0] && slices.Equal(shape[2:], first[2:]), func() error {
			return errors.Errorf("branches of shapes %v and %v cannot be joined along the second axis", first, shape)
		})
	}
	return c.then(func() (*gorgonia.Node, error) { return ops.Concat(outputs...) })
}

func flatten(x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Layer")
	c.batch("x", x)
	return c.then(func() (*gorgonia.Node, error) { return ops.Flatten(x) })
}
