package op

import (
	"slices"

	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// A kernelSlot lets a saved kernel take the place of the one that an op was built with.
type kernelSlot struct {
	value  kernel.Kernel
	holder *kernel.Kernel
	under  func(kernel.Kernel) *Op
}

// Kernel returns the fused kernel that the op evaluates, or nil.
func (o *Op) Kernel() kernel.Kernel { return o.kernel.value }

// SetKernel gives the op another fused kernel. So it does the layer that the op is of, and that layer's other ops in g.
// None of them may be running.
func (o *Op) SetKernel(k kernel.Kernel, g *gorgonia.ExprGraph) {
	holder := o.kernel.holder
	if holder != nil {
		*holder = k
	}
	for _, n := range g.AllNodes() {
		if other, ours := n.Op().(*Op); ours && (other == o || holder != nil && other.kernel.holder == holder) {
			other.kernel.value, other.newEngine, other.workspaces = k, other.kernel.under(k).newEngine, nil
		}
	}
}

// keyedKernel hashes this package's kernels by value. A user's may hide its settings in a closure, so it is never merged.
type keyedKernel struct {
	kernel.Kernel
	identity *byte
}

func keyed(k kernel.Kernel) keyedKernel {
	if k == nil || builtIn(k) {
		return keyedKernel{Kernel: k}
	}
	return keyedKernel{k, new(byte)}
}

func builtIn(k kernel.Kernel) bool {
	parts := kernel.Parts(k)
	return kernel.Name(k) != "" || parts != nil && !slices.ContainsFunc(parts, func(part kernel.Kernel) bool { return !builtIn(part) })
}
