package nodes

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Augment{}) }

// Augment alters each image at random in training, with the scope's seed. Otherwise it changes nothing,
// so rows that validate or are predicted are never altered. Put it first among the layers that are trained.
type Augment struct {
	weightless
	// Mirror flips half the images from left to right; layerwise gives each image the turn in every other epoch.
	// A model.Model that has this predicts the mean over an image and its mirror image.
	Mirror bool
	// Shift is the most pixels by which an image moves along each axis. What comes in at an edge is the image's reflection there.
	Shift int
	// Own, if set, then alters each image in place. Its shape is (channels, height, width). It is not saved with a model.
	Own func(pixels []float64, shape tensor.Shape, rng *rand.Rand)
}

// Describe implements [Describer].
func (l *Augment) Describe(f *Fields) {
	f.Type("augment")
	f.Bool("mirror", &l.Mirror)
	f.Int("shift", &l.Shift)
}

// Apply implements [Layer].
func (l *Augment) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Augment")
	shape := c.Operand("x", x, 4)
	c.Require(l.Shift >= 0 && l.Shift < min(shape[2], shape[3]), func() error {
		return setting.Errorf("{Shift} is %d, but must be at least 0 and below the image's size, %d×%d", l.Shift, shape[2], shape[3])
	})
	return c.Then(func() (*gorgonia.Node, error) {
		if !s.Training() {
			return x, nil
		}
		return op.Alter(x, op.Alteration{Mirror: l.Mirror, Shift: l.Shift, Own: &l.Own, Source: s.Rand(), Mirrored: &s.state().Mirrored})
	})
}
