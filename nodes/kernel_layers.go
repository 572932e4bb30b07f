package nodes

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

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
}

// Start implements [Layer].
func (l *Expansion) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.resolve(&l.Kernel, kernel.Gaussian{Sigma: 0.5})
	if l.Count != 0 {
		s.positive("Count", l.Count)
	}
	if s.err != nil {
		return s.err
	}
	if l.Centers == nil {
		rows := s.sample
		if l.Count > 0 {
			rows = s.head(l.Count)
		}
		l.Centers = dense.Clone(dense.Over(rows.Dtype(), rows.Raw, dense.Len(rows), dense.RowSize(rows)))
	}
	l.Count = dense.Len(l.Centers)
	s.linear(l, &l.Alpha, &l.Bias, l.Count, l.Width, l.Spread)
	return s.err
}

// Apply implements [Layer].
func (l *Expansion) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	if l.Free {
		return l.ApplyAround(s, x, s.Learn("centers", l.Centers))
	}
	return l.ApplyAround(s, x, s.Fixed("centers", l.Centers))
}

// ApplyAround is Apply with the centres taken from a node, so that they can move with the layers below.
func (l *Expansion) ApplyAround(s *Scope, x, centers *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := flatten(x)
	if err != nil {
		return nil, err
	}
	if centers, err = flatten(centers); err != nil {
		return nil, err
	}
	alpha := s.Learn("alpha", l.Alpha)
	s.norms = append(s.norms, func() (a, b *gorgonia.Node, err error) {
		b, err = Expand(l.Kernel, centers, centers, alpha)
		return alpha, b, err
	})
	out, err := Expand(l.Kernel, x, centers, alpha)
	if err != nil {
		return nil, err
	}
	return affine(out, ops.Affine{Bias: s.Learn("bias", l.Bias)})
}

// Units is a layer of kernel units, K(x, Centers), whose centres are learnt. Each row of x is flattened.
// Under a radial kernel they start from k-means, and otherwise at random.
type Units struct {
	Kernel kernel.Kernel // nil is Gaussian, with σ half the median distance
	Width  int           // units

	Centers *tensor.Dense // (Width, inputs)
}

// Start implements [Layer].
func (l *Units) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.positive("Width", l.Width)
	s.resolve(&l.Kernel, kernel.Gaussian{Sigma: 0.5})
	if s.err != nil {
		return s.err
	}
	dims := dense.RowSize(s.sample)
	if l.Kernel.Radial() {
		s.clusters(&l.Centers, l.Width, dims)
	} else {
		s.normal(&l.Centers, s.magnitude(), l.Width, dims)
	}
	return s.err
}

// Apply implements [Layer].
func (l *Units) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := flatten(x)
	if err != nil {
		return nil, err
	}
	return Gram(l.Kernel, x, s.Learn("centers", l.Centers))
}

// clusters starts *t, whose first axis counts the centres, from k-means on the sample.
func (s *starter) clusters(t **tensor.Dense, shape ...int) {
	s.fill(t, func() []float64 {
		rows := simd.Dense(dense.Float64s(s.sample), dense.Len(s.sample), dense.RowSize(s.sample))
		return compute.KMeans(rows, shape[0], s.rng)
	}, shape...)
}

// magnitude returns the root mean square of the sample's elements.
func (s *starter) magnitude() float64 {
	data := dense.Float64s(s.head(2000))
	return math.Sqrt(simd.For[float64]().Dot(data, data) / float64(len(data)))
}

// Fourier is a layer of kernel machines on random features, RFF(x, Omega, Phase)·Weights + Bias.
// Each row of x is flattened. Omega and Phase are drawn once, and not learnt.
type Fourier struct {
	Kernel   kernel.Kernel // a kernel.Spectral; nil is Gaussian, with σ the median distance
	Width    int           // outputs
	Features int
	Spread   float64 // the outputs' standard deviation at the start; 0 is 1

	Omega   *tensor.Dense // (inputs, Features)
	Phase   *tensor.Dense // (Features)
	Weights *tensor.Dense // (Features, Width)
	Bias    *tensor.Dense // (Width)
}

// Start implements [Layer].
func (l *Fourier) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.frequencies(&l.Kernel, &l.Omega, &l.Phase, l.Features)
	s.linear(l, &l.Weights, &l.Bias, l.Features, l.Width, l.Spread)
	return s.err
}

func (s *starter) frequencies(k *kernel.Kernel, omega, phase **tensor.Dense, features int) {
	s.positive("Features", features)
	if *omega != nil {
		return
	}
	if s.resolve(k, kernel.Gaussian{Sigma: 1}); s.err != nil {
		return
	}
	dims := dense.RowSize(s.sample)
	var frequencies, phases []float64
	if frequencies, phases, s.err = kernel.Frequencies(*k, dims, features, s.rng); s.err == nil {
		*omega, *phase = dense.From(s.sample.Dtype(), frequencies, dims, features), dense.From(s.sample.Dtype(), phases, features)
	}
}

// Apply implements [Layer].
func (l *Fourier) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := flatten(x)
	if err != nil {
		return nil, err
	}
	out, err := RFFExpand(x, s.Fixed("omega", l.Omega), s.Fixed("phase", l.Phase), s.LearnPenalized("weights", l.Weights))
	if err != nil {
		return nil, err
	}
	return affine(out, ops.Affine{Bias: s.Learn("bias", l.Bias)})
}
