package nodes

import (
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

func init() { register(&MaxPool{}, &AveragePool{}, &GlobalPool{}) }

func checkPool(name string, x *gorgonia.Node, size int) *op.Checker {
	c := check(name)
	shape := c.Operand("x", x, 4)
	c.Require(size >= 1 && size <= min(shape[2], shape[3]), func() error {
		return setting.Errorf("{Size} is %d, but must be from 1 to the image's size, %d×%d", size, shape[2], shape[3])
	})
	return c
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
	return checkPool("MaxPool", x, l.Size).Then(func() (*gorgonia.Node, error) { return op.MaxPool(x, l.Size) })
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
	return checkPool("AveragePool", x, l.Size).Then(func() (*gorgonia.Node, error) { return op.AveragePool(x, l.Size, l.Size) })
}

// GlobalPool takes the mean of each channel over the whole image.
//
//	x (n, channels, height, width) → (n, channels)
type GlobalPool struct{ weightless }

// Describe implements [Describer].
func (*GlobalPool) Describe(f *Fields) { f.Type("global_pool") }

// Apply implements [Layer].
func (*GlobalPool) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	means, err := checkPool("GlobalPool", x, 1).Then(func() (*gorgonia.Node, error) { return op.AveragePool(x, x.Shape()[2], x.Shape()[3]) })
	if err != nil {
		return nil, err
	}
	return op.Flatten(means)
}
