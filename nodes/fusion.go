package nodes

import (
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
)

// A pooling is the 2×2 [MaxPool] that follows a convolution. If the convolution's op can do it,
// the values that are pooled away never reach memory.
type pooling struct{ fused bool }

// fuse adds the pooling, which may be nil, to an op that can take it.
func (p *pooling) fuse(convolution op.Pairs) op.Pairs {
	if p != nil && convolution.CanPool() {
		p.fused, convolution.Pooled = true, true
	}
	return convolution
}

// applyFirst applies the first of some layers, or the first two as one op, and returns how many.
func (s *Scope) applyFirst(x *gorgonia.Node, layers []Layer) (out *gorgonia.Node, applied int, err error) {
	var pool *pooling
	if len(layers) > 1 {
		if next, ok := layers[1].(*MaxPool); ok && next != nil && next.Size == 2 {
			pool = &pooling{}
		}
	}
	// An interface would also match a user's layer that embeds one of these, and pass over its own Apply.
	switch layer := layers[0].(type) {
	case *Conv:
		out, err = layer.applyBefore(s, x, pool)
	case *HomogeneousConv:
		out, err = layer.applyBefore(s, x, pool)
	default:
		out, err = layer.Apply(s, x)
	}
	if pool != nil && pool.fused {
		return out, 2, err
	}
	return out, 1, err
}
