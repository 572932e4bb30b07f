package nodes

import (
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

func init() { register(&MaxPool{}, &AveragePool{}, &GlobalPool{}) }

func poolSquares(name, kind string, x *gorgonia.Node, size int) (*gorgonia.Node, error) {
	c := check(name)
	shape := c.Operand("x", x, 4)
	c.Require(size >= 1 && size <= min(shape[2], shape[3]), func() error {
		return setting.Errorf("{Size} is %d, but must be from 1 to the image's size, %d×%d", size, shape[2], shape[3])
	})
	return c.Then(func() (*gorgonia.Node, error) { return op.PoolSquares(kind, shape, size).Apply(x) })
}

// MaxPool takes the largest value of each Size × Size square. The squares do
// not overlap, and pixels that do not fill one are left out.
type MaxPool struct {
	weightless
	Size int
}

// Describe implements [Describer].
func (l *MaxPool) Describe(f *Fields) {
	f.Type("max_pool")
	f.Int("size", &l.Size)
}

// Apply implements [Layer].
func (l *MaxPool) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return poolSquares("MaxPool", op.KindMaxPool, x, l.Size)
}

// AveragePool is [MaxPool] with the mean of each square.
type AveragePool struct {
	weightless
	Size int
}

// Describe implements [Describer].
func (l *AveragePool) Describe(f *Fields) {
	f.Type("average_pool")
	f.Int("size", &l.Size)
}

// Apply implements [Layer].
func (l *AveragePool) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return poolSquares("AveragePool", op.KindAveragePool, x, l.Size)
}

// GlobalPool takes the mean of each channel over the whole image.
//
//	x (n, channels, height, width) → (n, channels)
type GlobalPool struct{ weightless }

// Describe implements [Describer].
func (*GlobalPool) Describe(f *Fields) { f.Type("global_pool") }

// Apply implements [Layer].
func (*GlobalPool) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("GlobalPool")
	c.Operand("x", x, 4)
	means, err := c.Then(func() (*gorgonia.Node, error) { return op.Primitive(op.KindMean, 2, 3).Apply(x) })
	if err != nil {
		return nil, err
	}
	return op.Flatten(means)
}
