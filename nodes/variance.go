package nodes

import (
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Variance returns a Gaussian process's predictive variance at each row of x, once it has seen the centres with noise
// of variance ridge: k(x, x) − K(x, C)·(K(C, C) + ridge·I)⁻¹·K(C, x). It is near 0 among the centres, and near k(x, x)
// far from them. It holds a kernel's own weights fixed; [Scope.Variance] learns them.
//
//	x (n, d), centers (m, d) → (n)
func Variance(k kernel.Kernel, x, centers *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	return scopeOf(x).Variance(k, x, centers, ridge)
}

// Variance is the function [Variance], and adds any weights of k to the scope's.
func (s *Scope) Variance(k kernel.Kernel, x, centers *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	c := check("Variance")
	c.Kernel(k)
	rows := c.Operand("x", x, 2)
	c.Same("x has %d columns", rows[1], "centers has %d", c.Operand("centers", centers, 2)[1])
	checkRidge(c, ridge)
	return c.Then(func() (*gorgonia.Node, error) {
		cross, gram := c.Keep(s.gram(&k, x, centers)), c.Keep(s.gram(&k, centers, centers))
		if c.Err != nil {
			return nil, c.Err
		}
		rest := c.Do(op.Primitive(op.KindSubtract), c.Keep(s.evaluate(&k, x, x, pairing{blocks: rows[0]})), c.Keep(op.Explained(cross, gram, ridge)))
		return op.Reshape(c.Do(op.Rectifier(0), rest), rows[0]) // rounding can leave it just below 0
	})
}
