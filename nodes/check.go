package nodes

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// A checker gathers the first thing that is wrong with a function's arguments.
// After a failure its methods do nothing, and shapes read as zeros.
type checker struct {
	function string
	first    *gorgonia.Node
	name     string // of first
	err      error
}

func check(function string) *checker { return &checker{function: function} }

func (c *checker) require(ok bool, problem func() error) {
	if c.err == nil && !ok {
		c.err = problem()
	}
}

// node checks one node against the others, and returns its shape. A rank of 0 accepts any but a scalar's.
func (c *checker) node(name string, n *gorgonia.Node, rank int) []int {
	if c.err == nil {
		c.err = c.problem(name, n, rank)
	}
	if c.err != nil {
		return make([]int, 4)
	}
	return n.Shape()
}

func (c *checker) problem(name string, n *gorgonia.Node, rank int) error {
	if n == nil {
		return errors.Errorf("%s is nil", name)
	}
	if c.first == nil {
		c.first, c.name = n, name
	}
	switch shape := n.Shape(); {
	case !dense.IsFloat(n.Dtype()):
		return errors.Errorf("%s has dtype %v, but must be float32 or float64", name, n.Dtype())
	case n.Dtype() != c.first.Dtype():
		return errors.Errorf("%s has dtype %v but %s has %v", c.name, c.first.Dtype(), name, n.Dtype())
	case rank > 0 && len(shape) != rank:
		return errors.Errorf("%s has shape %v, but must have %d dimensions", name, shape, rank)
	case len(shape) == 0:
		return errors.Errorf("%s is a scalar, or has no shape", name)
	case slices.Min(shape) < 1:
		return errors.Errorf("%s is empty: its shape is %v", name, shape)
	case n.Graph() != nil && c.first.Graph() != nil && n.Graph() != c.first.Graph():
		return errors.Errorf("%s and %s are in different graphs", c.name, name)
	}
	return nil
}

// batch checks a node that has rows and at least one more axis.
func (c *checker) batch(name string, n *gorgonia.Node) []int {
	shape := c.node(name, n, 0)
	c.require(len(shape) > 1, func() error {
		return errors.Errorf("%s has shape %v, but must have at least 2 dimensions", name, shape)
	})
	return append(shape, 0)[:max(2, len(shape))]
}

func (c *checker) kernel(k kernel.Kernel) {
	if c.err == nil {
		c.err = kernel.Check(k)
	}
	_, relative := k.(kernel.Relative)
	c.require(!relative, func() error {
		return errors.New("a kernel.Relative has no bandwidth yet: pass it through kernel.Resolve")
	})
}

// same checks that two sizes agree. Each phrase has a %d for its size.
func (c *checker) same(phraseA string, a int, phraseB string, b int) {
	c.require(a == b, func() error { return errors.Errorf(phraseA+" but "+phraseB, a, b) })
}

// then builds the node, if all was well.
func (c *checker) then(build func() (*gorgonia.Node, error)) (n *gorgonia.Node, err error) {
	if err = c.err; err == nil {
		n, err = build()
	}
	return n, errors.Wrap(err, "nodes."+c.function)
}
