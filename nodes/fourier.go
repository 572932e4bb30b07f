package nodes

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Fourier{}) }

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

// Describe implements [Describer].
func (l *Fourier) Describe(f *Fields) {
	f.Type("fourier")
	f.Kernel("kernel", &l.Kernel)
	f.Int("width", &l.Width)
	f.Int("features", &l.Features)
	f.Float("spread", &l.Spread)
	f.Tensor("omega", &l.Omega)
	f.Tensor("phase", &l.Phase)
	f.Tensor("weights", &l.Weights)
	f.Tensor("bias", &l.Bias)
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
	dims, spectral := dense.RowSize(s.sample), *k
	if spherical, ok := spectral.(*Spherical); ok {
		dims, spectral = dims+1, spherical.Kernel
	}
	var frequencies, phases []float64
	if frequencies, phases, s.err = kernel.Frequencies(spectral, dims, features, s.rng); s.err == nil {
		*omega, *phase = dense.From(s.sample.Dtype(), frequencies, dims, features), dense.From(s.sample.Dtype(), phases, features)
	}
}

// Apply implements [Layer].
func (l *Fourier) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	s.state().NoteInput(l.Weights, x) // a layer that embeds this one calls it directly
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	out, err := s.randomExpansion(l.Kernel, x, s.Fixed("omega", l.Omega), s.Fixed("phase", l.Phase), l.Weights)
	if err != nil {
		return nil, err
	}
	return affine(out, op.Affine{Bias: s.Learn("bias", l.Bias)})
}

// randomExpansion returns RFF(x, omega, phase)·weights, on the sphere if k is [Spherical].
func (s *Scope) randomExpansion(k kernel.Kernel, x, omega, phase *gorgonia.Node, weights *tensor.Dense) (_ *gorgonia.Node, err error) {
	spherical, isSpherical := k.(*Spherical)
	if isSpherical {
		if x, err = spherical.project(s, x); err != nil {
			return nil, err
		}
	}
	out, err := RFFExpand(x, omega, phase, s.LearnPenalized("weights", weights))
	if err != nil || !isSpherical {
		return out, err
	}
	return op.WeightedSum([]float64{op.SphereFourierGain(spherical.Kernel, dense.Len(weights))}, out)
}

func (l *Fourier) followScale() { onSphere(&l.Kernel, l.Omega) }

// Split implements [Splitter].
func (l *Fourier) Split() (features Layer, linear *Dense) {
	if _, spherical := l.Kernel.(*Spherical); spherical {
		return nil, nil
	}
	return &randomFeatures{omega: l.Omega, phase: l.Phase}, &Dense{Width: l.Width, Spread: l.Spread, Weights: l.Weights, Bias: l.Bias}
}

// randomFeatures is RFF(x, omega, phase).
type randomFeatures struct {
	weightless
	omega, phase *tensor.Dense
}

func (l *randomFeatures) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	return RFF(x, s.Fixed("omega", l.omega), s.Fixed("phase", l.phase))
}
