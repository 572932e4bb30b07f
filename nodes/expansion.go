package nodes

import (
	"cmp"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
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

	sampled bool // Start took the centres from its sample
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
		normalizeCenters(l.Kernel, l.Centers)
	}
	l.Count = dense.Len(l.Centers)
	s.linear(l, &l.Alpha, &l.Bias, l.Count, l.Width, l.Spread)
	return s.err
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
	if err != nil {
		return nil, err
	}
	return affine(out, op.Affine{Bias: s.Learn("bias", l.Bias)})
}

// Split implements [Splitter].
func (l *Expansion) Split() (features Layer, linear *Dense) {
	if _, spherical := l.Kernel.(*Spherical); spherical {
		return nil, nil
	}
	return &kernelFeatures{kernel: new(l.Kernel), centers: l.Centers, free: l.Free, sampled: l.sampled},
		&Dense{Width: l.Width, Spread: l.Spread, Weights: l.Alpha, Bias: l.Bias}
}

func (l *Expansion) followScale() { onSphere(&l.Kernel, l.Centers) }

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
