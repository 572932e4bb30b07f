// Package term reads a Gorgonia graph as our own ops, fuses them, and takes their gradients.
// The graph itself is left as it is, since Gorgonia's cannot be rewritten.
package term

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// The kinds of term that are none of our ops.
const (
	KindInput    = "input"    // the caller gives its value
	KindLeaf     = "leaf"     // a variable or a constant, which has a Value
	KindForeign  = "foreign"  // runs by the Do of its Foreign op
	KindCast     = "cast"     // its argument's whole numbers, as floats
	KindAlias    = "alias"    // its argument, which nothing is fused across
	KindBackward = "backward" // the backward pass Of a term: its arguments and the upstream gradient give the gradients at the places Ints
	KindPick     = "pick"     // the gradient at the place Ints[0] of a backward pass
)

// A Term is a value, and how it is computed.
type Term struct {
	op.Form
	Op      *op.Op
	Foreign gorgonia.Op
	Args    []*Term // in the order of op.Spread, so some may be nil
	Of      *Term

	Node     *gorgonia.Node        // that it comes from, if any
	Value    func() gorgonia.Value // of a leaf
	Training func() bool           // nil is never

	shape tensor.Shape
	dtype tensor.Dtype
}

// Shape implements op.Operand.
func (t *Term) Shape() tensor.Shape { return t.shape }

// Dtype implements op.Operand.
func (t *Term) Dtype() tensor.Dtype { return t.dtype }

// Size returns the number of elements.
func (t *Term) Size() int { return dense.Size(t.shape) }

// Variable reports whether the term is a leaf whose value may change.
func (t *Term) Variable() bool { return t.Kind == KindLeaf && t.Node != nil && t.Node.IsVar() }

// like returns a term of some kind that has another operand's shape and dtype.
func like(x op.Operand, kind string, args ...*Term) *Term {
	return &Term{Form: op.Form{Kind: kind}, Args: args, shape: x.Shape(), dtype: x.Dtype()}
}

// Of returns the term that an op makes of its arguments.
func Of(o *op.Op, args ...*Term) *Term {
	return &Term{Form: o.Form(), Op: o, Args: args, shape: o.Result(), dtype: args[0].dtype}
}

// Apply returns a primitive of some arguments. It panics if they do not suit it, so call it inside replay.Recover.
func Apply(f op.Form, args ...*Term) *Term {
	o, err := f.Op(op.Operands(args)...)
	if err != nil {
		panic(err)
	}
	return Of(o, args...)
}

// Do is [Apply] for a primitive that has no settings.
func Do(kind string, args ...*Term) *Term { return Apply(op.Primitive(kind), args...) }

// View returns the same elements in another shape, which costs nothing.
func (t *Term) View(shape ...int) *Term {
	if slices.Equal(t.shape, shape) {
		return t
	}
	if t.Kind == op.KindReshape {
		return t.Args[0].View(shape...)
	}
	return Apply(op.Primitive(op.KindReshape, shape...), t)
}

// Viewed returns the term that t is a view of, or else t.
func (t *Term) Viewed() *Term {
	if t.Kind == op.KindReshape {
		return t.Args[0]
	}
	return t
}

// ComesFrom gives a node to the term, and to the one that it is a view of, where they have none.
func (t *Term) ComesFrom(n *gorgonia.Node) {
	for _, part := range []*Term{t, t.Viewed()} {
		part.Node = cmp.Or(part.Node, n)
	}
}

// Number returns a constant of t's dtype and rank, to combine with it.
func (t *Term) Number(x float64) *Term {
	value := gorgonia.Value(gorgonia.NewF64(x))
	if t.dtype == tensor.Float32 {
		value = gorgonia.NewF32(float32(x))
	}
	return &Term{Form: op.Form{Kind: KindLeaf}, Value: func() gorgonia.Value { return value }, shape: ones(len(t.shape)), dtype: t.dtype}
}

// Constant returns a term whose value is a tensor.
func Constant(value *tensor.Dense) *Term {
	t := like(value, KindLeaf)
	t.Value = func() gorgonia.Value { return value }
	return t
}

// ChannelShape returns the shape in which a value for each of t's channels is broadcast to it.
func (t *Term) ChannelShape() []int { return slices.Replace(ones(len(t.shape)), 1, 2, t.shape[1]) }

func ones(rank int) []int { return slices.Repeat([]int{1}, rank) }

// Below returns some terms and all that they are computed from, arguments first.
func Below(roots ...*Term) []*Term {
	return replay.PostOrder(roots, (*Term).Present)
}

// Arg returns the argument at some place, or nil if the term has fewer.
func (t *Term) Arg(place int) *Term {
	if place >= len(t.Args) {
		return nil
	}
	return t.Args[place]
}

// Present returns the arguments that are not nil.
func (t *Term) Present() []*Term {
	return slices.DeleteFunc(slices.Clone(t.Args), func(arg *Term) bool { return arg == nil })
}
