package nodes

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Covariance is a kernel that adds its own nodes to a graph, and so may have weights. It is a pointer to a struct
// that embeds kernel.General. A layer that starts takes a copy of it, so one value can serve several layers.
type Covariance interface {
	kernel.Kernel
	// Start fills in the weights that are still nil, from a sample of the rows.
	Start(sample *tensor.Dense, rng *rand.Rand) error
	// Gram returns the kernel between each row of x and each row of y. It declares its weights to s, as a layer does.
	//
	//	x (n, d), y (m, d) → (n, m)
	Gram(s *Scope, x, y *gorgonia.Node) (*gorgonia.Node, error)
	// Describe is as for a [Describer].
	Describe(f *Fields)
}

// covariances returns the parts of k that are a Covariance.
func covariances(k kernel.Kernel) (all []Covariance) {
	if covariance, ok := k.(Covariance); ok {
		return []Covariance{covariance}
	}
	for _, part := range kernel.Parts(k) {
		all = append(all, covariances(part)...)
	}
	return all
}

func describeCovariance(k Covariance) Description {
	var f Fields
	k.Describe(&f)
	return f.found
}

// A pairing says what to make of a kernel between two matrices' rows. Its zero value is the whole Gram matrix.
type pairing struct {
	alpha  *gorgonia.Node // multiplies the matrix
	blocks int            // as in op.Pairs
}

// evaluate returns K(x, y) under a pairing. It keeps as much of the work fused as it can.
// A fused op remembers where its kernel is held, so that restoring a graph reaches the layer too.
func (s *Scope) evaluate(holder *kernel.Kernel, x, y *gorgonia.Node, p pairing) (*gorgonia.Node, error) {
	k := *holder
	if kernel.Fused(k) {
		if covariances(k) != nil {
			return nil, errors.Errorf("a %T has a method Gram, so it must embed kernel.General", covariances(k)[0])
		}
		if p.blocks == x.Shape()[0] && p.blocks == y.Shape()[0] {
			return s.paired(holder, x, y)
		}
		pairs := op.Pairs{Name: "Gram", Kernel: k, Holder: holder, X: x, Centers: y, Blocks: p.blocks}
		if p.alpha != nil {
			pairs.Name, pairs.Weights = "Expand", p.alpha
		}
		return pairs.Apply()
	}
	switch k := k.(type) {
	case kernel.Sum:
		return s.join(k, x, y, p, func(a, b *gorgonia.Node) (*gorgonia.Node, error) { return op.Sum(a, b) })
	case kernel.Scaled:
		out, err := s.evaluate(&k.Kernel, x, y, p)
		if err != nil {
			return nil, err
		}
		return op.WeightedSum([]float64{k.Factor}, out)
	case kernel.Stretched:
		gains := s.filled("inverse length", x, 1/k.Length, x.Shape()[1])
		return s.evaluateAfter(op.Affine{Scale: gains}.Apply, &k.Kernel, x, y, p)
	case *LearntBandwidth:
		return k.evaluate(s, x, y, p)
	case *Spherical:
		return k.evaluate(s, x, y, p)
	}
	gram, err := s.wholeGram(k, x, y, p.blocks)
	if err != nil || p.alpha == nil {
		return gram, err
	}
	return op.Linear(gram, p.alpha, nil)
}

// evaluateAfter is evaluate on what a function makes of the rows on both sides.
func (s *Scope) evaluateAfter(f func(*gorgonia.Node) (*gorgonia.Node, error), k *kernel.Kernel, x, y *gorgonia.Node, p pairing) (*gorgonia.Node, error) {
	x, xErr := f(x)
	y, yErr := f(y)
	if err := cmp.Or(xErr, yErr); err != nil {
		return nil, err
	}
	return s.evaluate(k, x, y, p)
}

func (s *Scope) join(parts []kernel.Kernel, x, y *gorgonia.Node, p pairing, by func(a, b *gorgonia.Node) (*gorgonia.Node, error)) (*gorgonia.Node, error) {
	parts = slices.Clone(parts) // which may be the user's own, and serve other layers
	total, err := s.evaluate(&parts[0], x, y, p)
	for i := 1; i < len(parts) && err == nil; i++ {
		var part *gorgonia.Node
		if part, err = s.evaluate(&parts[i], x, y, p); err == nil {
			total, err = by(total, part)
		}
	}
	return total, err
}

// wholeGram serves the kernels whose matrix has to be stored.
func (s *Scope) wholeGram(k kernel.Kernel, x, y *gorgonia.Node, blocks int) (*gorgonia.Node, error) {
	switch k := k.(type) {
	case kernel.Product:
		return s.join(k, x, y, pairing{blocks: blocks}, op.Multiply)
	case Covariance:
		gram, err := k.Gram(s, x, y)
		if err = cmp.Or(s.state().TakeError(), err); err != nil {
			return nil, setting.InType(err, k)
		}
		if want := []int{x.Shape()[0], y.Shape()[0]}; gram == nil || !slices.Equal(gram.Shape(), want) {
			return nil, errors.Errorf("the Gram method of a %T must return a node of shape %v", k, tensor.Shape(want))
		}
		return diagonalBlocks(gram, blocks)
	case kernel.Pairwise:
		return gorgonia.ApplyOp(op.Between(k, x, y, blocks), x, y)
	}
	return nil, errors.Errorf("a %T embeds kernel.General, but is neither a kernel.Pairwise nor a nodes.Covariance", k)
}
