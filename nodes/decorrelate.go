package nodes

import (
	"cmp"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Decorrelate{}) }

// Decorrelate damps what neighbouring pixels and colours have in common, so that the distance between two patches of a
// photograph follows their edges more than their brightness. It is a convolution, fixed at the start: the middle pixel of
// the ZCA whitening of 5×5 patches. Put it between two [Standardize] layers. It takes at most 16 channels.
type Decorrelate struct {
	Filters *tensor.Dense // (channels, channels, 5, 5)
}

const decorrelatedSide = 5

// Describe implements [Describer].
func (l *Decorrelate) Describe(f *Fields) {
	f.Type("decorrelate")
	f.Tensor("filters", &l.Filters)
}

// Start implements [Layer].
func (l *Decorrelate) Start(sample *tensor.Dense, rng *rand.Rand) error {
	const (
		mostChannels = 16
		pixels       = decorrelatedSide * decorrelatedSide
		ridge        = 0.3 // of a pixel's variance; with less, noise is magnified
	)
	s := start(sample, rng)
	if s.err != nil || l.Filters != nil {
		return s.err
	}
	channels := s.sample.Shape()[1]
	if s.sample.Dims() == 4 && channels > mostChannels {
		return errors.Errorf("its input has %d channels, and the limit is %d", channels, mostChannels)
	}
	s.sample = s.head(1000)
	if s = s.patches(Same(decorrelatedSide)); s.err != nil {
		return s.err
	}
	var covariance, whitening mat.SymDense
	size := channels * pixels
	stat.CovarianceMatrix(&covariance, mat.NewDense(dense.Len(s.sample), size, dense.Float64s(s.sample)), nil)
	floor := cmp.Or(ridge*mat.Trace(&covariance)/float64(size), 1)
	for i := range size {
		covariance.SetSym(i, i, covariance.At(i, i)+floor)
	}
	if err := whitening.PowPSD(&covariance, -0.5); err != nil {
		return errors.Wrap(err, "whitening its patches")
	}
	var filters []float64
	for c := range channels {
		filters = append(filters, mat.Row(nil, c*pixels+pixels/2, &whitening)...)
	}
	l.Filters = dense.From(s.sample.Dtype(), filters, channels, channels, decorrelatedSide, decorrelatedSide)
	return nil
}

// Apply implements [Layer].
func (l *Decorrelate) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	size, pad, stride, dilation := Same(decorrelatedSide).arguments()
	return Conv2d(kernel.Linear{}, x, s.Fixed("filters", l.Filters), size, pad, stride, dilation)
}
