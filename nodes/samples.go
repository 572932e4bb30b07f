package nodes

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// MMD returns the squared maximum mean discrepancy between two samples (Gretton et al., "A Kernel Two-Sample Test").
// It leaves out each row's pair with itself, so it has no bias, and can fall a little below 0.
// For a fused kernel, or a sum of them, it stores no large matrix. It holds a kernel's own weights fixed.
//
//	x (n, d), y (m, d) → scalar
func MMD(k kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c, s := check("MMD"), scopeOf(x)
	c.Gram(k, x, y)
	n, m := checkSampleNode(c, "x", x), checkSampleNode(c, "y", y)
	total := func(column *gorgonia.Node, err error) *gorgonia.Node {
		return c.Do(op.Primitive(op.KindReshape), c.Do(op.Primitive(op.KindSum, 0), c.Keep(column, err)))
	}
	all := func(a, b *gorgonia.Node) *gorgonia.Node {
		return total(s.evaluate(&k, a, b, pairing{alpha: s.filled("ones", b, 1, b.Shape()[0], 1)}))
	}
	diagonal := func(a *gorgonia.Node) *gorgonia.Node {
		return total(s.evaluate(&k, a, a, pairing{blocks: a.Shape()[0]}))
	}
	return c.Then(func() (*gorgonia.Node, error) {
		sums := gorgonia.Nodes{all(x, x), diagonal(x), all(y, y), diagonal(y), all(x, y)}
		return c.Then(func() (*gorgonia.Node, error) {
			return op.WeightedSum([]float64{1 / (n * (n - 1)), -1 / (n * (n - 1)), 1 / (m * (m - 1)), -1 / (m * (m - 1)), -2 / (n * m)}, sums...)
		})
	})
}

// HSIC returns the Hilbert-Schmidt independence criterion of paired rows, ⟨HKH, HLH⟩ / (n − 1)², where K is k's matrix on x,
// L is l's on y, and H centres (Gretton et al., "Measuring Statistical Dependence with Hilbert-Schmidt Norms").
// It is near 0 if x and y are independent. For fused kernels it stores neither matrix. It holds their own weights fixed.
//
//	x (n, d), y (n, e) or (n) → scalar
func HSIC(k, l kernel.Kernel, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("HSIC")
	y = c.Keep(asColumn(y))
	c.Kernel(k)
	c.Kernel(l)
	n := checkSampleNode(c, "x", x)
	c.Same("x has %d rows", int(n), "y has %d", c.Operand("y", y, 2)[0])
	sum := c.Keep(c.Then(func() (*gorgonia.Node, error) {
		if kernel.Fused(k) && kernel.Fused(l) {
			return op.Dependence(k, l, x, y)
		}
		centred := func(gram *gorgonia.Node) *gorgonia.Node {
			return c.Do(op.Primitive(op.KindSubtract), gram, c.Do(op.Primitive(op.KindMean, 0), gram))
		}
		// tr(HK·HL) is the same sum.
		products := c.Keep(op.Multiply(centred(c.Keep(Gram(k, x, x))), c.Do(op.Primitive(op.KindTranspose, 1, 0), centred(c.Keep(Gram(l, y, y))))))
		return op.Reshape(c.Do(op.Primitive(op.KindSum, 0, 1), products))
	}))
	return c.Then(func() (*gorgonia.Node, error) { return op.WeightedSum([]float64{1 / ((n - 1) * (n - 1))}, sum) })
}

func checkSampleNode(c *op.Checker, name string, x *gorgonia.Node) (rows float64) {
	n := c.Operand(name, x, 2)[0]
	c.Require(n > 1, func() error { return errors.Errorf("%s has 1 row, and a sample needs 2 or more", name) })
	return float64(n)
}
