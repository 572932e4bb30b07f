package nodes

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Dense{}, &ReLU{}, &Tanh{}, &Dropout{}) }

// Dense is the ordinary layer x·Weights + Bias. Each row of x is flattened.
type Dense struct {
	Width  int     // outputs
	Spread float64 // the outputs' standard deviation at the start; 0 is 1

	Weights *tensor.Dense // (inputs, Width)
	Bias    *tensor.Dense // (Width)
}

// Describe implements [Describer].
func (l *Dense) Describe(f *Fields) {
	f.Type("dense")
	f.Int("width", &l.Width)
	f.Float("spread", &l.Spread)
	f.Tensor("weights", &l.Weights)
	f.Tensor("bias", &l.Bias)
}

// Start implements [Layer].
func (l *Dense) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.linear(l, &l.Weights, &l.Bias, dense.RowSize(s.sample), l.Width, l.Spread)
	return s.err
}

// Apply implements [Layer].
func (l *Dense) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	weights, bias := s.LearnPenalized("weights", l.Weights), s.Learn("bias", l.Bias)
	c := check("Dense")
	rows, shape := c.Batch("x", x), c.Operand("weights", weights, 2)
	c.Same("a row of x has %d values", dense.Size(rows[1:]), "weights has %d rows", shape[0])
	c.Same("weights has %d columns", shape[1], "bias has %d elements", c.Operand("bias", bias, 1)[0])
	return c.Then(func() (*gorgonia.Node, error) { return op.Linear(x, weights, bias) })
}

// weightless is a layer with nothing to start.
type weightless struct{}

// Start does nothing.
func (weightless) Start(*tensor.Dense, *rand.Rand) error { return nil }

// ReLU is max(x, 0).
type ReLU struct{ weightless }

// Describe implements [Describer].
func (*ReLU) Describe(f *Fields) { f.Type("relu") }

// Apply implements [Layer].
func (*ReLU) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("ReLU")
	c.Operand("x", x, 0)
	return c.Then(func() (*gorgonia.Node, error) { return op.Rectifier(0).Apply(x) })
}

// Tanh is the hyperbolic tangent.
type Tanh struct{ weightless }

// Describe implements [Describer].
func (*Tanh) Describe(f *Fields) { f.Type("tanh") }

// Apply implements [Layer].
func (*Tanh) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Tanh(x) }

// Dropout zeroes each element with probability Rate in training, and scales up the rest to match.
type Dropout struct {
	weightless
	Rate float64
}

// Describe implements [Describer].
func (l *Dropout) Describe(f *Fields) {
	f.Type("dropout")
	f.Float("rate", &l.Rate)
}

// Apply implements [Layer].
func (l *Dropout) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Dropout")
	c.Operand("x", x, 0)
	c.Require(l.Rate >= 0 && l.Rate < 1, func() error { return setting.Invalid("Dropout.Rate", l.Rate, "be at least 0 and below 1") })
	return c.Then(func() (*gorgonia.Node, error) {
		if !s.Training() || l.Rate == 0 {
			return x, nil
		}
		return gorgonia.ApplyOp(op.Dropout(x, l.Rate, s.Rand()), x)
	})
}

// asRows flattens each row of x.
func asRows(x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Layer")
	c.Batch("x", x)
	return c.Then(func() (*gorgonia.Node, error) { return op.Flatten(x) })
}
