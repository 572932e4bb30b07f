package nodes

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Gram returns the matrix of k between each row of x and each row of y.
// It holds a kernel's own weights fixed; [Scope.Gram] learns them.
//
//	x (n, d), y (m, d) → (n, m)
func Gram(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return scopeOf(x).Gram(k, x, y)
}

// Expand returns K(x, centers)·alpha. For a fused kernel, or a sum of them, it stores K only if that is small.
// It holds a kernel's own weights fixed; [Scope.Expand] learns them.
//
//	x (n, d), centers (m, d), alpha (m, p) → (n, p)
func Expand(k kernel.Kernel, x, centers, alpha *gorgonia.Node) (*gorgonia.Node, error) {
	return scopeOf(x).Expand(k, x, centers, alpha)
}

// scopeOf returns a scope that nobody asks for its weights.
func scopeOf(x *gorgonia.Node) *Scope {
	if x == nil {
		return Inference(nil)
	}
	return Inference(x.Graph())
}

// Gram is the function [Gram], and adds any weights of k to the scope's.
func (s *Scope) Gram(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return s.gram(&k, x, y)
}

// Expand is the function [Expand], and adds any weights of k to the scope's.
func (s *Scope) Expand(k kernel.Kernel, x, centers, alpha *gorgonia.Node) (*gorgonia.Node, error) {
	return s.expand(&k, x, centers, alpha)
}

func (s *Scope) gram(k *kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return overRows(x, func(x *gorgonia.Node) (*gorgonia.Node, error) {
		c := check("Gram")
		c.Gram(*k, x, y)
		return c.Then(func() (*gorgonia.Node, error) { return s.evaluate(k, x, y, pairing{}) })
	})
}

func (s *Scope) expand(k *kernel.Kernel, x, centers, alpha *gorgonia.Node) (*gorgonia.Node, error) {
	return overBoth(x, alpha, func(x, alpha *gorgonia.Node) (*gorgonia.Node, error) {
		c := check("Expand")
		c.Expand(*k, x, centers, alpha)
		return c.Then(func() (*gorgonia.Node, error) { return s.evaluate(k, x, centers, pairing{alpha: alpha}) })
	})
}

// RFF returns the random Fourier features √(2/q)·cos(x·omega + phase). kernel.Frequencies draws omega and phase.
//
//	x (n, d), omega (d, q), phase (q) → (n, q)
func RFF(x, omega, phase *gorgonia.Node) (*gorgonia.Node, error) {
	return overRows(x, func(x *gorgonia.Node) (*gorgonia.Node, error) {
		c := check("RFF")
		return c.Then(c.RFF(x, omega, phase).Apply)
	})
}

// RFFExpand returns RFF(x, omega, phase)·weights without storing the features, unless they are few.
//
//	x (n, d), omega (d, q), phase (q), weights (q, p) → (n, p)
func RFFExpand(x, omega, phase, weights *gorgonia.Node) (*gorgonia.Node, error) {
	return overBoth(x, weights, func(x, weights *gorgonia.Node) (*gorgonia.Node, error) {
		c := check("RFFExpand")
		return c.Then(c.RFFExpand(x, omega, phase, weights).Apply)
	})
}

// LeaveOneOut returns the residual of each row's targets under the kernel ridge regression that is fitted to all the
// other rows: (A⁻¹·targets)ᵢ / A⁻¹ᵢᵢ, where A = K(x, x) + ridge·I. It takes one factorisation, and has no gradient.
//
//	x (n, d), targets (n, p) → (n, p)
func LeaveOneOut(k kernel.Kernel, x, targets *gorgonia.Node, ridge float64) (*gorgonia.Node, error) {
	c := check("LeaveOneOut")
	c.Kernel(k)
	c.Require(kernel.Fused(k), func() error { return errors.Errorf("a %T is no function of r² alone or of x·y alone", k) })
	c.Same("x has %d rows", c.Operand("x", x, 2)[0], "targets has %d", c.Operand("targets", targets, 2)[0])
	checkRidge(c, ridge)
	return c.Then(func() (*gorgonia.Node, error) { return op.LeaveOneOut(k, x, targets, ridge) })
}

func checkRidge(c *op.Checker, ridge float64) {
	c.Require(ridge >= 0, func() error { return errors.Errorf("the ridge is %v, but must not be negative", ridge) })
}
