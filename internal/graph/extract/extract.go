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
	"github.com/mercer/mercer/kernel"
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

// Layers returns layers that have tensors of their own. It looks for the batch along the input's first axis, and then along its last.
func (g Graph) Layers() ([]nodes.Layer, error) {
	shape, size := g.Input.Shape(), dense.Size(g.Row)
	batch, strides := dense.Size(shape)/size, []int(nil)
	if whole := dense.Size(shape)%size == 0 && len(shape) > 0; whole && (batch == 1 || len(shape) == 1 || shape[0] == batch) {
		strides = append(strides, size)
	}
	if len(shape) > 1 && shape[len(shape)-1] == batch && batch*size == dense.Size(shape) {
		strides = append(strides, 1)
	}
	var first error
	for _, stride := range strides {
		layers, err := g.layers(batch, stride)
		if err == nil {
			return layers, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, errors.Errorf("the input has shape %v, which is no batch of the data's rows, of shape %v", shape, tensor.Shape(g.Row)))
}

func (g Graph) layers(batch, stride int) (layers []nodes.Layer, err error) {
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
	e := &extractor{batch: batch, varies: map[*term.Term]bool{input: true}, uses: map[*term.Term]int{}, values: map[*term.Term]value{}, constants: map[constantKey]int{}}
	for _, t := range term.Below(output) {
		for _, arg := range t.Present() {
			if t.Kind != op.KindReshape {
				e.uses[arg.Viewed()]++
			}
		}
	}
	e.values[input] = value{held: g.Row, stride: stride}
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
		lowered := e.lower(t)
		if p := t.Pairs(); p != nil && !inBlocks(t) && kernel.Fused(p.Kernel) && len(t.Present()) == 2 && len(t.Shape()) == 2 && !e.vary(t.Args[0]) {
			lowered = term.Apply(op.Primitive(op.KindTranspose, 1, 0), term.OfPairs(*p, t.Args[1], t.Args[0], nil, nil)) // kernels are symmetric
		}
		if lowered == nil {
			refuse(cmp.Or(foreignIn(t), t), "has an op that cannot be saved")
		}
		lowered.ComesFrom(t.Node)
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
