// Package extract turns a trained graph into layers, which take any number of rows and can be saved.
//
// A graph's batch size is fixed. So it follows the batch's axis through every op, finds what the graph does to one row,
// and does that to each. What has a layer of its own becomes that layer, and the rest become steps of a graph layer.
package extract

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Graph is what an output is computed from.
type Graph struct {
	Input, Output *gorgonia.Node
	Row           []int // the shape in which the layers get a row
	// Finish, if set, computes something else from the output.
	Finish func(*term.Term) *term.Term
}

// An extractor turns terms into steps. Its methods panic with a refusal, which [Graph.Layers] returns.
type extractor struct {
	batch     int
	varies    map[*term.Term]bool
	uses      map[*term.Term]int
	values    map[*term.Term]value
	constants map[constantKey]int
	steps     []step
}

type refusal struct{ error }

// refuse names the user's node that a term comes from.
func refuse(t *term.Term, why string) {
	if t.Node == nil {
		panic(refusal{errors.Errorf("the op %q %s", t.Kind, why)})
	}
	panic(refusal{errors.Errorf("%s %s", replay.Describe(t.Node), why)})
}

// Layers returns layers that have tensors of their own.
func (g Graph) Layers() (layers []nodes.Layer, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	r := term.NewReader(term.Inference)
	input := r.Input(g.Input)
	output := r.Read(g.Output)[0]
	term.Fuse(output)
	e := &extractor{varies: map[*term.Term]bool{input: true}, uses: map[*term.Term]int{}, values: map[*term.Term]value{}, constants: map[constantKey]int{}}
	for _, t := range term.Below(output) {
		for _, arg := range t.Present() {
			e.uses[arg.Viewed()]++
		}
	}
	e.values[input] = e.input(input, g.Row)
	if !e.vary(output) {
		return nil, errors.Errorf("the output is not computed from the input %q", g.Input.Name())
	}
	if g.Finish != nil {
		output = g.Finish(output)
	}
	last := e.value(output)
	if len(e.steps) == 0 {
		last.held = nil // a model needs a layer
	}
	e.shaped(last, []int{output.Size() / e.batch})
	return chain(e.steps), nil
}

// input finds the batch along the first axis, or else along the last.
func (e *extractor) input(t *term.Term, row []int) value {
	shape, size := t.Shape(), dense.Size(row)
	e.batch = t.Size() / size
	switch whole := t.Size()%size == 0 && len(shape) > 0; {
	case whole && (e.batch == 1 || shape[0] == e.batch || len(shape) == 1):
		return value{held: row, stride: size}
	case whole && shape[len(shape)-1] == e.batch:
		return value{held: row, stride: 1}
	}
	panic(refusal{errors.Errorf("the input has shape %v, which is no batch of the data's rows, of shape %v", shape, tensor.Shape(row))})
}

// vary reports whether a term differs from run to run, as the input and random numbers do.
func (e *extractor) vary(t *term.Term) bool {
	if _, known := e.varies[t]; !known {
		e.varies[t] = t.Kind == term.KindForeign && t.Args == nil || slices.ContainsFunc(t.Present(), e.vary)
	}
	return e.varies[t]
}

// value adds the steps that compute a term that varies.
func (e *extractor) value(t *term.Term) value {
	v, known := e.values[t]
	if known {
		return v
	}
	switch layers, x := e.layersOf(t); {
	case t.Kind == op.KindReshape, t.Kind == term.KindCast && t.Args[0].Kind == term.KindInput:
		v = e.value(t.Args[0])
	case layers != nil:
		v = e.apply(t, x, layers)
	case t.IsPrimitive():
		v = e.primitive(t)
	default:
		lowered := lower(t)
		if lowered == nil {
			refuse(cmp.Or(foreignIn(t), t), "has an op that cannot be saved")
		}
		for _, part := range []*term.Term{lowered, lowered.Viewed()} {
			part.Node = cmp.Or(part.Node, t.Node)
		}
		v = e.value(lowered)
	}
	e.values[t] = v
	return v
}

// foreignIn returns the op whose whole numbers a cast takes.
func foreignIn(t *term.Term) *term.Term {
	if t.Kind == term.KindCast {
		return t.Args[0]
	}
	return nil
}

// tensor returns the value of a term that does not vary, in some shape. It is nil for a term that is nil.
func (e *extractor) tensor(t *term.Term) *tensor.Dense {
	if t == nil {
		return nil
	}
	values, err := program.New(nil, []*term.Term{t}, nil).Run()
	if err != nil {
		panic(refusal{err})
	}
	if dense.FirstNonFinite(values[0]) >= 0 && t.Viewed().Variable() {
		refuse(t.Viewed(), "holds NaN or infinity")
	}
	return dense.Clone(values[0])
}
