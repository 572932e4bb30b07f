package nodes

import (
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Gram returns the matrix of k between each row of x and each row of y.
//
//	x (n, d), y (m, d) → (n, m)
func Gram(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Gram")
	c.kernel(k)
	c.same("x has %d columns", c.node("x", x, 2)[1], "y has %d", c.node("y", y, 2)[1])
	return c.then(ops.Pairs{Name: c.function, Kernel: k, X: x, Centers: y}.Apply)
}

// Expand returns K(x, centers)·alpha without storing K, unless that is small.
//
//	x (n, d), centers (m, d), alpha (m, p) → (n, p)
func Expand(k kernel.Kernel, x, centers, alpha *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Expand")
	c.kernel(k)
	rows, points := c.node("x", x, 2), c.node("centers", centers, 2)
	c.same("x has %d columns", rows[1], "centers has %d", points[1])
	c.same("centers has %d rows", points[0], "alpha has %d", c.node("alpha", alpha, 2)[0])
	return c.then(ops.Pairs{Name: c.function, Kernel: k, X: x, Centers: centers, Weights: alpha}.Apply)
}

// RFF returns the random Fourier features √(2/q)·cos(x·omega + phase). kernel.Frequencies draws omega and phase.
//
//	x (n, d), omega (d, q), phase (q) → (n, q)
func RFF(x, omega, phase *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("RFF")
	c.features("x has %d columns", c.node("x", x, 2)[1], omega, phase)
	return c.then(ops.Pairs{Name: c.function, X: x, Centers: omega, Phase: phase}.Apply)
}

// RFFExpand returns RFF(x, omega, phase)·weights without storing the features, unless they are few.
//
//	x (n, d), omega (d, q), phase (q), weights (q, p) → (n, p)
func RFFExpand(x, omega, phase, weights *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("RFFExpand")
	count := c.features("x has %d columns", c.node("x", x, 2)[1], omega, phase)
	c.same("omega has %d columns", count, "weights has %d rows", c.node("weights", weights, 2)[0])
	return c.then(ops.Pairs{Name: c.function, X: x, Centers: omega, Phase: phase, Weights: weights}.Apply)
}

// features checks omega and phase against the length of a row, and returns the number of features.
func (c *checker) features(phrase string, dims int, omega, phase *gorgonia.Node) int {
	shape := c.node("omega", omega, 2)
	c.same(phrase, dims, "omega has %d rows", shape[0])
	c.same("omega has %d columns", shape[1], "phase has %d elements", c.node("phase", phase, 1)[0])
	return shape[1]
}
