package nodes

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Units{}) }

// Units is a layer of kernel units, K(x, Centers), whose centres are learnt. Each row of x is flattened.
// Under a radial kernel they start from k-means, and otherwise at random.
type Units struct {
	Kernel kernel.Kernel // nil is Gaussian, with σ half the median distance
	Width  int           // units

	Centers *tensor.Dense // (Width, inputs)
}

// Describe implements [Describer].
func (l *Units) Describe(f *Fields) {
	f.Type("units")
	f.Kernel("kernel", &l.Kernel)
	f.Int("width", &l.Width)
	f.Tensor("centers", &l.Centers)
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
		s.clusters(l.Kernel, &l.Centers, l.Width, dims)
	} else {
		s.normal(&l.Centers, s.magnitude(), l.Width, dims)
	}
	return s.err
}

// Apply implements [Layer].
func (l *Units) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return (&kernelFeatures{kernel: &l.Kernel, centers: l.Centers, free: true}).Apply(s, x)
}

func (l *Units) followScale() { onSphere(&l.Kernel, l.Centers) }

// clusters starts *t, whose first axis counts the centres, from k-means on the sample.
func (s *starter) clusters(k kernel.Kernel, t **tensor.Dense, shape ...int) {
	if *t != nil {
		return
	}
	s.fill(t, func() []float64 {
		rows := simd.Dense(dense.Float64s(s.sample), dense.Len(s.sample), dense.RowSize(s.sample))
		return stats.KMeans(rows, shape[0], s.rng)
	}, shape...)
	normalizeCenters(k, *t, 1)
}

// magnitude returns the root mean square of the sample's elements.
func (s *starter) magnitude() float64 {
	data := dense.Float64s(s.head(2000))
	return math.Sqrt(simd.For[float64]().Dot(data, data) / float64(len(data)))
}
