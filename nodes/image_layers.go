package nodes

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Conv{}, &FourierConv{}) }

// A Window slides over an image. Each pair is vertical, then horizontal. A Stride or Dilation of 0 is 1.
type Window struct{ Size, Pad, Stride, Dilation [2]int }

// Same returns a square window of odd size that keeps the image's size.
func Same(size int) Window {
	return Window{Size: [2]int{size, size}, Pad: [2]int{size / 2, size / 2}}
}

func (w Window) arguments() (size, pad, stride, dilation []int) {
	for axis := range 2 {
		w.Stride[axis], w.Dilation[axis] = cmp.Or(w.Stride[axis], 1), cmp.Or(w.Dilation[axis], 1)
	}
	return w.Size[:], w.Pad[:], w.Stride[:], w.Dilation[:]
}

// patches returns a starter whose sample is random patches of this one's images.
func (s *starter) patches(window Window) *starter {
	const count = 2000
	if s.err == nil && s.sample.Dims() != 4 {
		s.err = errors.Errorf("its input has shape %v, but must be images: (rows, channels, height, width)", s.sample.Shape())
	}
	if s.err != nil {
		return s
	}
	var c op.Checker
	shape := s.sample.Shape()
	size, pad, stride, dilation := window.arguments()
	w := c.Window(shape, size, pad, stride, dilation)
	if s.err = c.Err; s.err != nil {
		return s
	}
	images := compute.Patches[float64]{
		Data: dense.Float64s(s.sample), Window: w,
		Images: compute.Images{Count: shape[0], Channels: shape[1], Height: shape[2], Width: shape[3]},
	}
	rows := images.Sample(count, s.rng)
	return &starter{sample: dense.From(s.sample.Dtype(), rows, count, len(rows)/count), rng: s.rng}
}

// Conv is a kernel convolution: k(patch, filter) at every position. Under a radial kernel the filters start from k-means
// on patches, and otherwise at random. Under kernel.Linear it is the ordinary convolution.
type Conv struct {
	Kernel   kernel.Kernel // nil is (x·f + 1)²
	Channels int           // outputs
	Window   Window

	Filters *tensor.Dense // (Channels, input channels, height, width)
	Bias    *tensor.Dense // (Channels), added to the inner product, so a polynomial learns its offset; nil for any other kernel
}

// Describe implements [Describer].
func (l *Conv) Describe(f *Fields) {
	f.Type("conv")
	f.Kernel("kernel", &l.Kernel)
	f.Window("window", &l.Window)
	f.Int("channels", &l.Channels)
	f.Tensor("filters", &l.Filters)
	f.Tensor("bias", &l.Bias)
}

// Start implements [Layer].
func (l *Conv) Start(sample *tensor.Dense, rng *rand.Rand) error {
	l.Kernel = cmp.Or[kernel.Kernel](l.Kernel, kernel.Polynomial{Scale: 1, Offset: 1, Degree: 2})
	s := start(sample, rng).patches(l.Window)
	s.positive("Channels", l.Channels)
	if s.resolve(&l.Kernel, nil); s.err != nil {
		return s.err
	}
	shape := []int{l.Channels, sample.Shape()[1], l.Window.Size[0], l.Window.Size[1]}
	if l.Kernel.Radial() {
		s.clusters(l.Kernel, &l.Filters, shape...)
		return s.err
	}
	spread := 1.0
	if polynomial, ok := l.Kernel.(kernel.Polynomial); ok {
		spread = 0.5 / polynomial.Scale
	}
	s.normal(&l.Filters, spread/math.Sqrt(float64(dense.RowSize(s.sample))), shape...)
	if kernel.Fused(l.Kernel) {
		s.constant(&l.Bias, 0, l.Channels)
	}
	return s.err
}

// Apply implements [Layer].
func (l *Conv) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return l.applyBefore(s, x, nil)
}

func (l *Conv) applyBefore(s *Scope, x *gorgonia.Node, pool *pooling) (*gorgonia.Node, error) {
	var bias *gorgonia.Node
	if l.Bias != nil {
		if kernel.Check(l.Kernel) == nil && (l.Kernel.Radial() || !kernel.Fused(l.Kernel)) {
			return nil, setting.Errorf("a radial kernel, or one that is not fused, has no inner product to add {Bias} to")
		}
		bias = s.Learn("bias", l.Bias)
	}
	size, pad, stride, dilation := l.Window.arguments()
	return s.convolve(&l.Kernel, x, s.LearnPenalized("filters", l.Filters), bias, pool, size, pad, stride, dilation)
}

// followScale leaves the default kernel alone: a polynomial has no bandwidth to outgrow.
func (l *Conv) followScale() {
	if l.Kernel != nil {
		onSphere(&l.Kernel, l.Filters)
	}
}

// FourierConv is a convolution on random features: RFF(patch, Omega, Phase)·Weights + Bias at every position.
type FourierConv struct {
	Kernel   kernel.Kernel // a kernel.Spectral; nil is Gaussian, with σ the median distance between patches
	Channels int           // outputs
	Features int
	Window   Window
	// Free makes training learn Omega and Phase too. Far fewer features are then needed.
	Free bool

	Omega   *tensor.Dense // (patch size, Features)
	Phase   *tensor.Dense // (Features)
	Weights *tensor.Dense // (Features, Channels)
	Bias    *tensor.Dense // (Channels)
}

// Describe implements [Describer].
func (l *FourierConv) Describe(f *Fields) {
	f.Type("fourier_conv")
	f.Kernel("kernel", &l.Kernel)
	f.Window("window", &l.Window)
	f.Int("channels", &l.Channels)
	f.Int("features", &l.Features)
	f.Bool("free", &l.Free)
	f.Tensor("omega", &l.Omega)
	f.Tensor("phase", &l.Phase)
	f.Tensor("weights", &l.Weights)
	f.Tensor("bias", &l.Bias)
}

// Start implements [Layer].
func (l *FourierConv) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng).patches(l.Window)
	s.positive("Channels", l.Channels)
	s.frequencies(&l.Kernel, &l.Omega, &l.Phase, l.Features)
	s.normal(&l.Weights, 0.05, l.Features, l.Channels)
	s.constant(&l.Bias, 0, l.Channels)
	return s.err
}

// Apply implements [Layer].
func (l *FourierConv) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	out, err := l.convolve(s, x)
	if err != nil {
		return nil, err
	}
	return affine(out, op.Affine{Bias: s.Learn("bias", l.Bias)})
}

func (l *FourierConv) convolve(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	size, pad, stride, dilation := l.Window.arguments()
	declare := s.Fixed
	if l.Free {
		declare = s.Learn
	}
	omega, phase := declare("omega", l.Omega), declare("phase", l.Phase)
	if _, spherical := l.Kernel.(*Spherical); !spherical {
		return RFFConv2d(x, omega, phase, s.LearnPenalized("weights", l.Weights), size, pad, stride, dilation)
	}
	c := check("FourierConv")
	window := c.Window(c.Operand("x", x, 4), size, pad, stride, dilation)
	return c.Then(func() (*gorgonia.Node, error) {
		return overPatches(x, window, func(patches *gorgonia.Node) (*gorgonia.Node, error) {
			return s.randomExpansion(l.Kernel, patches, omega, phase, l.Weights)
		})
	})
}

func (l *FourierConv) followScale() { onSphere(&l.Kernel, l.Omega) }
