package term

import (
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
)

// A Mode says how dropout and batch normalisation behave.
type Mode int

// The modes.
const (
	// Measuring is Inference, but a gorgonia.BatchNorm that has not been trained uses each batch's own statistics,
	// as training will. Its running variance starts at 0, which would multiply everything by 1/√ε.
	Measuring Mode = iota
	Inference
	// Training does as each op's own SetTraining last said.
	Training
)

// A Reader turns nodes into terms, each once.
type Reader struct {
	Mode  Mode
	Noise *rand.Rand // for gorgonia.Dropout, in training
	// Moving holds the slices that have been moved with gorgonia.UnsafeLet, which are left foreign. [Reader.Stale] adds to it.
	Moving map[*gorgonia.Node]bool

	terms   map[*gorgonia.Node]*Term
	tapped  map[*gorgonia.Node]bool
	changes []func() bool
}

// NewReader returns a reader for a mode.
func NewReader(mode Mode) *Reader {
	return &Reader{Mode: mode, Moving: map[*gorgonia.Node]bool{}, terms: map[*gorgonia.Node]*Term{}, tapped: map[*gorgonia.Node]bool{}}
}

// Input makes a node a term that is not computed, and returns it.
func (r *Reader) Input(n *gorgonia.Node) *Term {
	t := like(n, KindInput)
	t.Node, r.terms[n] = n, t
	return t
}

// Tap gives a node that is yet to be read a term of its own, whose gradient is then that node's.
func (r *Reader) Tap(n *gorgonia.Node) { r.tapped[n] = !n.IsVar() }

// Stale reports whether an op has been changed since it was read.
func (r *Reader) Stale() bool {
	return slices.ContainsFunc(r.changes, func(changed func() bool) bool { return changed() })
}

// Read returns the terms of some nodes.
func (r *Reader) Read(nodes ...*gorgonia.Node) (terms []*Term) {
	for _, n := range replay.Below(func(n *gorgonia.Node) bool { return r.terms[n] != nil }, nodes...) {
		if r.terms[n] != nil {
			continue
		}
		t := r.read(n)
		t.ComesFrom(n)
		if r.tapped[n] {
			t = like(n, KindAlias, t)
		}
		r.terms[n] = t
	}
	for _, n := range nodes {
		terms = append(terms, r.terms[n])
	}
	return terms
}

func (r *Reader) read(n *gorgonia.Node) *Term {
	args := r.Read(replay.Children(n)...)
	if _, constant := n.Op().(interface{ Value() gorgonia.Value }); n.IsVar() || constant && args == nil {
		t := like(n, KindLeaf)
		t.Value = n.Value
		return t
	}
	if own, ok := n.Op().(*op.Op); ok {
		return r.own(own, args)
	}
	if t := r.recognise(n, args); t != nil && t.dtype == n.Dtype() {
		return t
	}
	t := like(n, KindForeign, args...)
	if t.Foreign = n.Op(); r.Mode != Training {
		t.Foreign = replay.Inferring(n.Op())
	}
	return t
}

func (r *Reader) own(o *op.Op, args []*Term) *Term {
	revision := o.Revision()
	r.changes = append(r.changes, func() bool { return o.Revision() != revision })
	switch kind := o.Form().Kind; {
	case kind == op.KindReshape:
		return args[0].View(o.Result()...)
	case kind == op.KindAlteration && r.Mode != Training:
		return args[0]
	}
	t := Of(o, op.Spread(o, args)...)
	if r.Mode == Training {
		t.Training = o.Training
	}
	return t
}

// recognise returns a stock node in our own ops, or nil. Any settings that those do not cover leave it to its own.
func (r *Reader) recognise(n *gorgonia.Node, args []*Term) (t *Term) {
	if r.Moving[n] || replay.Recover(func() error {
		if t = r.stock(n, args); t != nil {
			t = t.View(n.Shape()...)
		}
		return nil
	}) != nil {
		return nil
	}
	return t
}

// floats returns whole numbers as floats like another term's, so that our ops can take them.
func (r *Reader) floats(t *Term, of op.Operand) *Term {
	if t.Kind == KindForeign && len(t.Args) > 0 {
		switch from := t.Args[0]; stockOf(t.Node).name {
		case "dtConvOp":
			if from.dtype == of.Dtype() {
				return Do(op.KindMultiply, Do("sign", from), Do("floor", Do("abs", from)))
			}
		case "reshapeOp", "sliceOp", "transposeOp", "concatOp":
			var args []*Term
			for _, arg := range t.Args {
				args = append(args, r.floats(arg, of))
			}
			if arranged := r.recognise(t.Node, args); arranged != nil && dense.IsFloat(arranged.dtype) {
				return arranged
			}
		}
	}
	cast := like(t, KindCast, t)
	cast.dtype = of.Dtype()
	return cast
}
