package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// MarginalLikelihood says how unlikely the targets Y are under a Gaussian process with this Gram matrix and each row's
// variance of noise: log(tr YᵀA⁻¹Y) + (log det A)/n, where A = gram + diag(noise). The scale of A does not matter.
// Lower is better. It has gradients in gram, which must be symmetric, and in noise.
//
//	gram (n, n), noise (n), targets (n, p) → scalar
func MarginalLikelihood(gram, noise, targets *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("MarginalLikelihood")
	shape := c.Operand("gram", gram, 2)
	c.Same("gram has %d rows", shape[0], "%d columns", shape[1])
	c.Same("gram has %d rows", shape[0], "noise has %d elements", c.Operand("noise", noise, 1)[0])
	c.Same("gram has %d rows", shape[0], "targets has %d", c.Operand("targets", targets, 2)[0])
	return c.Then(func() (*gorgonia.Node, error) { return op.Likelihood(gram, noise, targets) })
}

// Likelihood returns the [HiddenLoss] that is the [MarginalLikelihood] of the ideal's targets under G, with the same
// noise on every row, such as 0.1. It asks how well the next layer could predict them, so it suits regression too.
func Likelihood(noise float64) HiddenLoss {
	return func(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
		if !(noise > 0) || math.IsInf(noise, 0) {
			return nil, errors.Errorf("nodes.Likelihood: the noise is %v, but must be positive and finite", noise)
		}
		gram, err := Gram(k, hidden, hidden)
		if err != nil {
			return nil, err
		}
		n := gram.Shape()[0]
		variances := dense.From(hidden.Dtype(), slices.Repeat([]float64{noise}, n), n)
		return MarginalLikelihood(gram, replay.Variable(hidden.Graph(), "noise", variances), ideal.Targets)
	}
}
