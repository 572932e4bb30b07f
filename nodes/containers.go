package nodes

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Sequence{}, &Parallel{}, &Residual{}, &Switch{}) }

// Sequence is a layer made of layers, each on top of the one before.
type Sequence []Layer

// Describe implements [Describer].
func (q *Sequence) Describe(f *Fields) {
	f.Type("sequence")
	f.Layers("layers", (*[]Layer)(q))
}

// Start starts each layer from what those before it make of the sample.
func (q Sequence) Start(sample *tensor.Dense, rng *rand.Rand) error {
	sample, err := checkSample(sample)
	if err != nil {
		return err
	}
	for i, layer := range q {
		if layer == nil {
			return errors.New("a layer is nil")
		}
		if err := layer.Start(sample, rng); err != nil {
			return setting.InType(err, layer)
		}
		if i == len(q)-1 {
			break
		}
		if sample, err = evaluate(layer, sample); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements [Layer].
func (q Sequence) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return s.Apply(x, q...) }

// Parallel gives its input to each branch, and joins their outputs along the second axis.
// With a kernel layer in one branch and a [Dense] in another, it kernelises part of a layer.
type Parallel []Layer

// Describe implements [Describer].
func (p *Parallel) Describe(f *Fields) {
	f.Type("parallel")
	f.Layers("layers", (*[]Layer)(p))
}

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
		shape, first := c.Batch("a branch's output", outputs[i]), c.Batch("a branch's output", outputs[0])
		c.Require(shape[0] == first[0] && slices.Equal(shape[2:], first[2:]), func() error {
			return errors.Errorf("branches of shapes %v and %v cannot be joined along the second axis", first, shape)
		})
	}
	return c.Then(func() (*gorgonia.Node, error) { return op.Concat(outputs...) })
}

// Residual is x + Body(x). Where Body changes the shape, give a Shortcut that does too, and it is Shortcut(x) + Body(x).
type Residual struct{ Body, Shortcut Layer }

// Describe implements [Describer].
func (l *Residual) Describe(f *Fields) {
	f.Type("residual")
	f.Layer("body", &l.Body)
	f.Layer("shortcut", &l.Shortcut)
}

func (l *Residual) shortcut() Layer { return cmp.Or[Layer](l.Shortcut, Sequence{}) }

// Start implements [Layer].
func (l *Residual) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return Parallel{l.Body, l.shortcut()}.Start(sample, rng)
}

// Apply implements [Layer].
func (l *Residual) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	change, changeErr := s.Apply(x, l.Body)
	kept, keptErr := s.Apply(x, l.shortcut())
	if err := cmp.Or(changeErr, keptErr); err != nil {
		return nil, err
	}
	if !slices.Equal(change.Shape(), kept.Shape()) {
		return nil, setting.Errorf("{Body} gives shape %v, which cannot be added to %v: give a {Shortcut} of the same shape",
			change.Shape(), kept.Shape())
	}
	return op.Sum(change, kept)
}

// Switch gives a row the output of Then if any output of If is above 0 for it, and otherwise that of Else.
// If gets no gradient, so it should have no weights, as [Ramps] has none.
type Switch struct{ If, Then, Else Layer }

// Describe implements [Describer].
func (l *Switch) Describe(f *Fields) {
	f.Type("switch")
	f.Layer("if", &l.If)
	f.Layer("then", &l.Then)
	f.Layer("else", &l.Else)
}

// Start implements [Layer].
func (l *Switch) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return Parallel{l.If, l.Then, l.Else}.Start(sample, rng)
}

// Apply implements [Layer].
func (l *Switch) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	condition, ifErr := s.Apply(x, l.If)
	a, thenErr := s.Apply(x, l.Then)
	b, elseErr := s.Apply(x, l.Else)
	if err := cmp.Or(ifErr, thenErr, elseErr); err != nil {
		return nil, err
	}
	if !slices.Equal(a.Shape(), b.Shape()) || condition.Shape()[0] != a.Shape()[0] {
		return nil, setting.Errorf("{Then} and {Else} must give the same shape, and {If} as many rows, but they give %v, %v and %v",
			a.Shape(), b.Shape(), condition.Shape())
	}
	return op.Where(a, b, condition)
}
