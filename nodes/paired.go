package nodes

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Paired returns k between each row of x and the same row of y, as a siamese network needs.
// It holds a kernel's own weights fixed; [Scope.Paired] learns them.
//
//	x (n, d), y (n, d) → (n)
func Paired(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return scopeOf(x).Paired(k, x, y)
}

// BatchGram returns a Gram matrix for each member of a batch, as kernel attention needs.
// It holds a kernel's own weights fixed; [Scope.BatchGram] learns them.
//
//	x (b, n, d), y (b, m, d) → (b, n, m)
func BatchGram(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return scopeOf(x).BatchGram(k, x, y)
}

// Paired is the function [Paired], and adds any weights of k to the scope's.
func (s *Scope) Paired(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Paired")
	c.Gram(k, x, y)
	n := c.Operand("x", x, 2)[0]
	c.Same("x has %d rows", n, "y has %d", c.Operand("y", y, 2)[0])
	return c.Then(func() (*gorgonia.Node, error) { return op.Reshape(c.Keep(s.evaluate(&k, x, y, pairing{blocks: n})), n) })
}

// BatchGram is the function [BatchGram], and adds any weights of k to the scope's.
func (s *Scope) BatchGram(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("BatchGram")
	c.Kernel(k)
	left, right := c.Operand("x", x, 3), c.Operand("y", y, 3)
	c.Same("x has a batch of %d", left[0], "y has %d", right[0])
	c.Same("x has %d features", left[2], "y has %d", right[2])
	x, y = c.Keep(op.Reshape(x, left[0]*left[1], left[2])), c.Keep(op.Reshape(y, right[0]*right[1], right[2]))
	return c.Then(func() (*gorgonia.Node, error) {
		return op.Reshape(c.Keep(s.evaluate(&k, x, y, pairing{blocks: left[0]})), left[0], left[1], right[1])
	})
}

// paired returns a column of a fused kernel between matching rows. That is its value between their difference and 0,
// or between their inner product and 1.
func (s *Scope) paired(holder *kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c, center := check("Paired"), 0.0
	if (*holder).Radial() {
		x = c.Do(op.Primitive(op.KindSubtract), x, y)
	} else {
		x, center = c.Do(op.Primitive(op.KindSum, 1), c.Keep(op.Multiply(x, y))), 1
	}
	return c.Then(func() (*gorgonia.Node, error) {
		return s.evaluate(holder, x, s.filled("paired center", x, center, 1, x.Shape()[1]), pairing{})
	})
}

// filled returns a fixed tensor of one value, in the precision of a node.
func (s *Scope) filled(name string, like *gorgonia.Node, value float64, shape ...int) *gorgonia.Node {
	return s.Fixed(name, dense.From(like.Dtype(), slices.Repeat([]float64{value}, dense.Size(shape)), shape...))
}

// diagonalBlocks stacks those of a whole Gram matrix, for a kernel that can give nothing less.
func diagonalBlocks(gram *gorgonia.Node, blocks int) (*gorgonia.Node, error) {
	if blocks <= 1 {
		return gram, nil
	}
	c, n, m := check("Gram"), gram.Shape()[0]/blocks, gram.Shape()[1]/blocks
	all := c.Do(op.Primitive(op.KindTranspose, 0, 2, 1, 3), c.Keep(op.Reshape(gram, blocks, n, blocks, m)))
	diagonal := c.Do(op.Primitive(op.KindSlice, 0, 0, blocks, blocks+1), c.Keep(op.Reshape(all, blocks*blocks, n*m)))
	return c.Then(func() (*gorgonia.Node, error) { return op.Reshape(diagonal, blocks*n, m) })
}
