package term

import (
	"slices"

	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
)

// Fuse rewrites, in place, the terms beneath some roots that one op can compute together with an argument of theirs.
// That argument must have no other use.
func Fuse(roots ...*Term) {
	all, uses := Below(roots...), map[*Term]int{}
	for _, t := range roots {
		uses[t]++
	}
	for _, t := range all {
		for _, arg := range t.Args {
			uses[arg]++
		}
	}
	for _, t := range all {
		if fused := t.fused(uses); fused != nil {
			fused.Node = t.Node
			*t = *fused
		}
	}
}

func (t *Term) fused(uses map[*Term]int) *Term {
	if t.Kind == op.KindMaxPool && uses[t.Args[0]] == 1 {
		return pooled(t.Form, t.Args[0], uses)
	}
	for i := 0; i < 2 && (t.Kind == op.KindAdd || t.Kind == op.KindMultiply); i++ {
		x, other := t.Args[i], t.Args[1-i]
		if uses[x] != 1 || len(x.shape) < 2 || !slices.Equal(other.shape, x.ChannelShape()) {
			continue
		}
		if fused := x.withPerChannel(t.Kind, other.View(other.Size())); fused != nil {
			return fused
		}
	}
	return nil
}

// pooled pools before it rectifies, which gives the same from fewer elements, and lets a convolution do the pooling.
func pooled(pool op.Form, x *Term, uses map[*Term]int) *Term {
	if x.Kind == op.KindRectify && x.Numbers[0] >= 0 {
		inner := Apply(pool, x.Args[0])
		if fused := inner.fused(uses); fused != nil {
			inner = fused
		}
		inner.Node = x.Node
		return Apply(x.Form, inner)
	}
	if p := x.Pairs(); p != nil && !p.Pooled && p.Weights == nil && pool.Halves(x.shape) && p.CanPool() {
		p.Pooled = true
		return OfPairs(*p, x.Args...)
	}
	return nil
}

// Pairs returns a copy of a kernel op's settings, or nil.
func (t *Term) Pairs() *op.Pairs {
	if t.Op == nil || t.Op.Pairs() == nil {
		return nil
	}
	return new(*t.Op.Pairs())
}

// withPerChannel returns the term plus, or times, a value for each channel, if its op has a place for that.
func (t *Term) withPerChannel(kind string, values *Term) *Term {
	args, adds := slices.Clone(t.Args), kind == op.KindAdd
	switch p := t.Pairs(); {
	case t.Kind == op.KindNorm && args[2] == nil && (adds || args[1] == nil):
		if adds {
			args[2] = values
		} else {
			args[1] = values
		}
		norm := Of(t.Op.Norm().Op(args[0], args[1], args[2]), args...)
		norm.Training = t.Training
		return norm
	case !adds:
	case t.Kind == op.KindMatMul && len(t.shape) == 2 && slices.Max(t.Ints) == 0:
		return Of(op.LinearOp(args[0], args[1], values), args[0], args[1], values)
	case p != nil && p.Kernel == kernel.Kernel(kernel.Linear{}) && len(t.shape) == 4 && !p.Homogeneous && args[2] == nil && args[3] == nil:
		return OfPairs(*p, args[0], args[1], values, nil)
	}
	return nil
}
