package nodes

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Expansion{}) }

// Expansion is a layer of kernel machines, K(x, Centers)·Alpha + Bias. Each row of x is flattened.
type Expansion struct {
	Kernel kernel.Kernel // nil is Gaussian, with σ half the median distance
	Width  int           // outputs
	Count  int           // centres, which are the sample's first rows; 0 takes them all
	Free   bool          // learn the centres too
	Spread float64       // the outputs' standard deviation at the start; 0 is 1

	Centers *tensor.Dense // (Count, inputs)
	Alpha   *tensor.Dense // (Count, Width)
	Bias    *tensor.Dense // (Width)

	// With these it is (K(x, Centers)·Alpha + x·Linear) ⊙ Gain + Bias. Either may be nil, and Gain is not learnt.
	// Start fills them only where [Attach] makes the kernel [Spherical].
	Linear *tensor.Dense // (inputs, Width)
	Gain   *tensor.Dense // (Width)

	sampled  bool // Start took the centres from its sample
	attached bool // above weights that are still learning
}

// Describe implements [Describer].
func (l *Expansion) Describe(f *Fields) {
	f.Type("expansion")
	f.Kernel("kernel", &l.Kernel)
	f.Int("width", &l.Width)
	f.Int("count", &l.Count)
	f.Bool("free", &l.Free)
	f.Float("spread", &l.Spread)
	f.Tensor("centers", &l.Centers)
	f.Tensor("alpha", &l.Alpha)
	f.Tensor("bias", &l.Bias)
	f.Tensor("linear", &l.Linear)
	f.Tensor("gain", &l.Gain)
}

// Start implements [Layer].
func (l *Expansion) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.resolve(&l.Kernel, kernel.Gaussian{Sigma: 0.5})
	if s.positive("Count", cmp.Or(l.Count, 1)); s.err != nil {
		return s.err
	}
	if l.Centers == nil {
		rows := s.head(cmp.Or(l.Count, dense.Len(s.sample)))
		l.Centers, l.sampled = dense.Clone(dense.Flat(rows)), true
		normalizeCenters(l.Kernel, l.Centers, 10) // further out than those of Units, so that a solver turns them slowly
	}
	l.Count = dense.Len(l.Centers)
	if l.attached && l.Alpha == nil {
		l.startBesideLinear(s)
	} else {
		s.linear(l, &l.Alpha, &l.Bias, l.Count, l.Width, l.Spread)
	}
	return s.err
}

// startBesideLinear starts the layer as a dense one, which the kernel machines then correct. A kernel on directions sends
// a weak gradient down, so alone it learns slowly under Momentum. The low gain keeps the steps of Adam and RMSProp calm.
func (l *Expansion) startBesideLinear(s *starter) {
	const gain, kernelSpread, glorots = 0.3, 0.1, 1.5
	inputs := dense.RowSize(s.sample)
	deviation := glorots / gain * math.Sqrt(2/float64(inputs+l.Width))
	if l.Spread != 0 {
		deviation = 0
	}
	s.positive("Width", l.Width)
	s.constant(&l.Gain, gain, l.Width)
	s.linear(l, &l.Alpha, &l.Bias, l.Count, l.Width, cmp.Or(l.Spread, kernelSpread))
	s.normal(&l.Linear, deviation, inputs, l.Width)
}

// Apply implements [Layer].
func (l *Expansion) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	s.state().NoteInput(l.Alpha, x) // a layer that embeds this one calls it directly
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	centers, err := asRows(s.state().Declare("centers", l.Centers, l.Free))
	if err != nil {
		return nil, err
	}
	alpha := s.Learn("alpha", l.Alpha)
	if spherical, ok := l.Kernel.(*Spherical); ok && isFloat(alpha) {
		if alpha, err = op.CentreColumns(alpha, op.SphereGain(spherical.Kernel)); err != nil {
			return nil, err
		}
	}
	s.state().Penalize(l.Alpha, func() (a, b *gorgonia.Node, err error) {
		b, err = s.expand(&l.Kernel, centers, centers, alpha)
		return alpha, b, err
	})
	out, err := s.expand(&l.Kernel, x, centers, alpha)
	if err == nil && l.Linear != nil {
		out, err = plusProduct(out, x, s.LearnPenalized(scope.HeadLinear, l.Linear))
	}
	if err != nil {
		return nil, err
	}
	last := op.Affine{Bias: s.Learn("bias", l.Bias)}
	if l.Gain != nil {
		last.Scale = s.Fixed(scope.HeadGain, l.Gain)
	}
	return affine(out, last)
}

// plusProduct returns out + x·weights.
func plusProduct(out, x, weights *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Expansion")
	shape := c.Operand("Linear", weights, 2)
	c.Same("x has %d columns", x.Shape()[1], "Linear has %d rows", shape[0])
	c.Same("Alpha has %d columns", out.Shape()[1], "Linear has %d", shape[1])
	product, err := c.Then(func() (*gorgonia.Node, error) { return op.Linear(x, weights, nil) })
	if err != nil {
		return nil, err
	}
	return op.Sum(out, product)
}

// Split implements [Splitter].
func (l *Expansion) Split() (features Layer, linear *Dense) {
	if _, spherical := l.Kernel.(*Spherical); spherical || l.Linear != nil || l.Gain != nil {
		return nil, nil
	}
	return &kernelFeatures{kernel: new(l.Kernel), centers: l.Centers, free: l.Free, sampled: l.sampled},
		&Dense{Width: l.Width, Spread: l.Spread, Weights: l.Alpha, Bias: l.Bias}
}

func (l *Expansion) followScale() { l.attached = onSphere(&l.Kernel, l.Centers) }

// kernelFeatures is K(x, centers).
type kernelFeatures struct {
	weightless
	kernel        *kernel.Kernel
	centers       *tensor.Dense
	free, sampled bool
}

func (l *kernelFeatures) Describe(f *Fields) {
	f.Type("kernel_features")
	f.Kernel("kernel", l.kernel)
	f.Tensor("centers", &l.centers)
	f.Bool("sampled", &l.sampled)
}

func (l *kernelFeatures) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	return s.gram(l.kernel, x, s.state().Declare("centers", l.centers, l.free))
}
