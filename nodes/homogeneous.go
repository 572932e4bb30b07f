package nodes

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&HomogeneousConv{}) }

// HomogeneousConv is (x·f + ℓ)² / ℓ for each patch x and filter f, where ℓ = √(the patch's mean square + 0.01).
// That is a polynomial kernel on the normalised patch, times its length. It grows in proportion to its input,
// so any number may be stacked, where the plain squares of [Conv] compound. It needs no activation.
type HomogeneousConv struct {
	Channels int // outputs
	Window   Window

	Filters *tensor.Dense // (Channels, input channels, height, width)
}

// Describe implements [Describer].
func (l *HomogeneousConv) Describe(f *Fields) {
	f.Type("homogeneous_conv")
	f.Window("window", &l.Window)
	f.Int("channels", &l.Channels)
	f.Tensor("filters", &l.Filters)
}

// Start implements [Layer].
func (l *HomogeneousConv) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng).patches(l.Window)
	if s.positive("Channels", l.Channels); s.err == nil {
		spread := 1 / math.Sqrt(3*float64(dense.RowSize(s.sample))) // x·f then seldom lies below −ℓ, where the square turns
		s.normal(&l.Filters, spread, l.Channels, sample.Shape()[1], l.Window.Size[0], l.Window.Size[1])
	}
	return s.err
}

// Apply implements [Layer].
func (l *HomogeneousConv) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return l.applyBefore(s, x, nil)
}

func (l *HomogeneousConv) applyBefore(s *Scope, x *gorgonia.Node, pool *pooling) (*gorgonia.Node, error) {
	size, pad, stride, dilation := l.Window.arguments()
	c := check("HomogeneousConv")
	pairs := c.Conv2d(kernel.Linear{}, x, s.LearnPenalized("filters", l.Filters), size, pad, stride, dilation)
	pairs.Name, pairs.Homogeneous = "HomogeneousConv", true
	return c.Then(func() (*gorgonia.Node, error) { return pool.fuse(pairs).Apply() })
}
