package op

import (
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Pairs returns what a kernel op, or one of random features, was made from. For any other op it returns nil.
func (o *Op) Pairs() *Pairs { return o.pairs }

// Kernel returns the fused kernel that the op evaluates, or nil.
func (o *Op) Kernel() kernel.Kernel {
	if o.pairs == nil || !kernel.Fused(o.pairs.Kernel) {
		return nil
	}
	return o.pairs.Kernel
}

// SetKernel gives the op another fused kernel, radial if its own is. So it does the layer that the op is of,
// and that layer's other ops in g. None of them may be running.
func (o *Op) SetKernel(k kernel.Kernel, g *gorgonia.ExprGraph) {
	holder := o.pairs.Holder
	if holder != nil {
		*holder = k
	}
	for _, n := range g.AllNodes() {
		if other, ours := n.Op().(*Op); ours && other.pairs != nil && (other == o || holder != nil && other.pairs.Holder == holder) {
			pairs := *other.pairs
			pairs.Kernel = k
			other.Become(pairs.Op())
		}
	}
}

// keyedKernel hashes this package's kernels by value. A user's may hide its settings in a closure, so it is never merged.
type keyedKernel struct {
	kernel.Kernel
	identity *byte
}

func keyed(k kernel.Kernel) keyedKernel {
	if device.CheckKernel(k) == nil {
		return keyedKernel{Kernel: k}
	}
	return keyedKernel{k, new(byte)}
}
