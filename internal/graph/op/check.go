package op

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Checker gathers the first thing that is wrong with a function's arguments.
// After a failure its methods do nothing, and shapes read as ones.
type Checker struct {
	Function string // as its errors name it
	Err      error

	first Operand
	name  string // of first
}

// Require notes a problem unless ok. The problem is described only if it is the first.
func (c *Checker) Require(ok bool, problem func() error) {
	if c.Err == nil && !ok {
		c.Err = problem()
	}
}

// Operand checks one operand against the others, and returns its shape. A rank of 0 accepts any but a scalar's.
func (c *Checker) Operand(name string, x Operand, rank int) []int {
	if !c.Float(name, x) {
		return []int{1, 1, 1, 1}
	}
	switch shape := x.Shape(); {
	case rank > 0 && len(shape) != rank:
		c.Err = errors.Errorf("%s has shape %v, but must have %d dimensions", name, shape, rank)
	case len(shape) == 0:
		c.Err = errors.Errorf("%s is a scalar, or has no shape", name)
	default:
		return shape
	}
	return []int{1, 1, 1, 1}
}

// Float checks all but the rank of an operand, and reports whether all is well so far.
func (c *Checker) Float(name string, x Operand) bool {
	if c.Err == nil {
		c.Err = c.problem(name, x)
	}
	return c.Err == nil
}

// Inputs checks an op's inputs, which errors name by their numbers, and returns copies of their shapes.
func (c *Checker) Inputs(inputs []Operand) (shapes []tensor.Shape) {
	for i, in := range inputs {
		if c.Float(fmt.Sprint("input ", i+1), in) {
			shapes = append(shapes, slices.Clone(in.Shape()))
		}
	}
	return shapes
}

func (c *Checker) problem(name string, x Operand) error {
	if isNil(x) {
		return errors.Errorf("%s is nil", name)
	}
	if c.first == nil {
		c.first, c.name = x, name
	}
	switch {
	case !dense.IsFloat(x.Dtype()):
		return errors.Errorf("%s has dtype %v, but must be float32 or float64", name, x.Dtype())
	case x.Dtype() != c.first.Dtype():
		return errors.Errorf("%s has dtype %v but %s has %v", c.name, c.first.Dtype(), name, x.Dtype())
	case slices.ContainsFunc(x.Shape(), func(length int) bool { return length < 1 }):
		return errors.Errorf("%s is empty: its shape is %v", name, x.Shape())
	case graphOf(x) != nil && graphOf(c.first) != nil && graphOf(x) != graphOf(c.first):
		return errors.Errorf("%s and %s are in different graphs", c.name, name)
	}
	return nil
}

func graphOf(x Operand) *gorgonia.ExprGraph {
	if n, ok := x.(*gorgonia.Node); ok {
		return n.Graph()
	}
	return nil
}

// Batch checks an operand that has rows and at least one more axis.
func (c *Checker) Batch(name string, x Operand) []int {
	shape := c.Operand(name, x, 0)
	c.Require(len(shape) > 1, func() error {
		return errors.Errorf("%s has shape %v, but must have at least 2 dimensions", name, shape)
	})
	return append(slices.Clone(shape), 1)[:max(2, len(shape))]
}

// Kernel checks that k is ready to be evaluated.
func (c *Checker) Kernel(k kernel.Kernel) {
	if c.Err == nil {
		c.Err = kernel.Check(k)
	}
	c.Require(kernel.Resolved(k), func() error {
		return errors.New("a kernel.Relative has no bandwidth yet: pass it through kernel.Resolve")
	})
}

// Same checks that two sizes agree. Each phrase has a %d for its size.
func (c *Checker) Same(phraseA string, a int, phraseB string, b int) {
	c.Require(a == b, func() error { return errors.Errorf(phraseA+" but "+phraseB, a, b) })
}

// Window checks the arguments of gorgonia.Conv2d against the shape of some images.
func (c *Checker) Window(images, size, pad, stride, dilation []int) compute.Window {
	pair := func(name string, values []int, least int, optional bool) [2]int {
		if values == nil && optional {
			return [2]int{least, least}
		}
		c.Require(len(values) == 2 && slices.Min(values) >= least, func() error {
			return errors.Errorf("%s is %v, but must be two numbers of at least %d", name, values, least)
		})
		return [2]int(append(slices.Clone(values), 1, 1))
	}
	w := compute.Window{
		Size: pair("kernelShape", size, 1, false), Pad: pair("pad", pad, 0, true),
		Stride: pair("stride", stride, 1, true), Dilation: pair("dilation", dilation, 1, true),
	}
	height, width := images[2]+2*w.Pad[0], images[3]+2*w.Pad[1]
	c.Require(w.Reach(0) <= height && w.Reach(1) <= width, func() error {
		return errors.Errorf("the window spans %d×%d, which is larger than the padded image, %d×%d",
			w.Reach(0), w.Reach(1), height, width)
	})
	return w
}

// Keep notes the error of one step of a build, and returns its node. A later step must be one that refuses a nil node.
func (c *Checker) Keep(n *gorgonia.Node, err error) *gorgonia.Node {
	c.Err = cmp.Or(c.Err, err)
	return n
}

// Do is [Checker.Keep] for a primitive.
func (c *Checker) Do(f Form, inputs ...*gorgonia.Node) *gorgonia.Node {
	return c.Keep(f.Apply(inputs...))
}

// Then builds the node, if all was well.
func (c *Checker) Then(build func() (*gorgonia.Node, error)) (n *gorgonia.Node, err error) {
	if err = c.Err; err == nil {
		n, err = build()
	}
	if err = cmp.Or(c.Err, err); err != nil {
		return nil, setting.InCall(err, c.Function)
	}
	return n, nil
}
