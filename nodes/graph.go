package nodes

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&graph{}, &step{}) }

// A graph is the part of a user's graph that is no chain of layers. model.FromGraph makes it.
// Its values are its input and then each step's result, and the last is its output.
type graph []Layer

func (g *graph) Describe(f *Fields) {
	f.Type("graph")
	f.Layers("layers", (*[]Layer)(g))
}

func (graph) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (g graph) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	values := gorgonia.Nodes{x}
	for i, layer := range g {
		step, ok := layer.(*step)
		if !ok || slices.ContainsFunc(step.inputs, func(input int) bool { return input < 0 || input > i }) {
			return nil, errors.Errorf("its part %d is no step that follows from those before it", i)
		}
		value, err := step.apply(s, x.Shape()[0], dense.Pick(values, step.inputs))
		if err = cmp.Or(s.state().TakeError(), err); err != nil {
			return nil, errors.Wrapf(err, "step %d", i)
		}
		values = append(values, value)
	}
	return values[len(values)-1], nil
}

// A step is a tensor, a layer or a primitive op. A value's first axis is the batch's, and a tensor's has length 1.
type step struct {
	weightless
	inputs []int

	value *tensor.Dense
	free  bool // the value is a weight

	layer Layer

	kind   string
	ints   []int // as op.Form.ForBatch takes them
	number float64
}

func (l *step) Describe(f *Fields) {
	f.Type("step")
	f.List("inputs", &l.inputs)
	f.Tensor("value", &l.value)
	f.Bool("free", &l.free)
	f.Layer("layer", &l.layer)
	f.Text("op", &l.kind)
	f.List("ints", &l.ints)
	f.Float("number", &l.number)
}

func (*step) Apply(*Scope, *gorgonia.Node) (*gorgonia.Node, error) {
	return nil, errors.New("it runs only as a part of a graph")
}

func (l *step) apply(s *Scope, rows int, inputs gorgonia.Nodes) (*gorgonia.Node, error) {
	switch {
	case l.value != nil:
		return s.state().Declare("value", l.value, l.free), nil
	case len(inputs) == 0:
		return nil, errors.New("it has neither a value nor an input")
	case l.layer != nil:
		return s.Apply(inputs[0], l.layer)
	}
	return op.Form{Kind: l.kind, Ints: l.ints, Numbers: []float64{l.number}}.ForBatch(rows, inputs[0].Shape()).Apply(inputs...)
}
