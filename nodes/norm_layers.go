package nodes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Standardize{}, &Unskew{}, &Scale{}, &BatchNorm{}, &LRN{}) }

// affine applies a to x. Each of a's nodes must have one element for each channel.
func affine(x *gorgonia.Node, a op.Affine) (*gorgonia.Node, error) {
	c := check("Layer")
	checkPerChannel(c, c.Batch("x", x)[1], a.Shift, a.Scale, a.Bias)
	return c.Then(func() (*gorgonia.Node, error) { return a.Apply(x) })
}

func checkPerChannel(c *op.Checker, channels int, weights ...*gorgonia.Node) {
	for _, n := range weights {
		if n != nil {
			c.Same("x has %d columns or channels", channels, "the layer has %d", c.Operand("the layer's weights", n, 1)[0])
		}
	}
}

// Standardize is (x − Mean)·Gain for each feature, or each channel of an image. Both are fixed at the start.
//
// A feature that sits at its minimum in most rows, such as a pixel at an image's edge, is scaled to a range of at
// most 4, not to variance 1, and one of zeros and ones, such as a category, is not scaled. Otherwise one such feature
// would outweigh all others wherever it occurs. A few outliers count for neither Mean nor Gain.
type Standardize struct {
	Mean, Gain *tensor.Dense // (features)
}

// Describe implements [Describer].
func (l *Standardize) Describe(f *Fields) {
	f.Type("standardize")
	f.Tensor("mean", &l.Mean)
	f.Tensor("gain", &l.Gain)
}

// Start implements [Layer].
func (l *Standardize) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	if s.err != nil || l.Mean != nil && l.Gain != nil {
		return s.err
	}
	means, gains := make([]float64, s.sample.Shape()[1]), make([]float64, s.sample.Shape()[1])
	eachChannel(s.sample, func(c int, values []float64) {
		values = slices.DeleteFunc(values, stats.Trim(values).Outlier)
		var deviation float64
		means[c], deviation = stat.PopMeanStdDev(values, nil)
		low, high := slices.Min(values), slices.Max(values)
		if low == high {
			return // the feature says nothing, and gets a gain of 0
		}
		above := slices.DeleteFunc(values, func(v float64) bool { return v == low })
		if low == 0 && slices.Min(above) == 1 && high == 1 {
			deviation = 1
		} else if 2*len(above) < len(values) {
			deviation = max(deviation, (high-low)/4)
		}
		gains[c] = 1 / deviation
	})
	s.vector(&l.Mean, means)
	s.vector(&l.Gain, gains)
	return nil
}

// Apply implements [Layer].
func (l *Standardize) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return affine(x, op.Affine{Shift: s.Fixed("mean", l.Mean), Scale: s.Fixed("gain", l.Gain)})
}

// Unskew draws in the long tail of each standardised feature, so that a few large values do not decide every distance.
// It is the transform of Yeo and Johnson: ((1 + x)^λ − 1)/λ for x ≥ 0, and its mirror image with 2 − λ below 0.
// Each λ is fixed at the start, to make its feature most nearly normal. Follow it with another [Standardize].
type Unskew struct {
	Power *tensor.Dense // (features); a λ of 1 changes nothing
}

// Describe implements [Describer].
func (l *Unskew) Describe(f *Fields) {
	f.Type("unskew")
	f.Tensor("power", &l.Power)
}

// Start implements [Layer].
func (l *Unskew) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	powers := make([]float64, s.sample.Shape()[1])
	s.fill(&l.Power, func() []float64 {
		eachChannel(s.head(2000), func(c int, values []float64) { powers[c] = stats.UnskewingPower(values) })
		return powers
	}, len(powers))
	return s.err
}

// Apply implements [Layer].
func (l *Unskew) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	power, c := s.Fixed("power", l.Power), check("Unskew")
	c.Same("x has %d columns or channels", c.Batch("x", x)[1], "the layer has %d", c.Operand("power", power, 1)[0])
	return c.Then(func() (*gorgonia.Node, error) { return op.Unskew(x, power) })
}

// Scale multiplies each feature by a learnt gain. Below a radial kernel, that learns a bandwidth for each feature.
type Scale struct {
	Gain *tensor.Dense // (features); starts at 1
}

// Describe implements [Describer].
func (l *Scale) Describe(f *Fields) {
	f.Type("scale")
	f.Tensor("gain", &l.Gain)
}

// Start implements [Layer].
func (l *Scale) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	s.constant(&l.Gain, 1, s.sample.Shape()[1])
	return s.err
}

// Apply implements [Layer].
func (l *Scale) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return affine(x, op.Affine{Scale: s.Learn("gain", l.Gain)})
}

// BatchNorm brings each feature or channel to mean 0 and variance 1: over the batch in
// training, and otherwise by its running estimates.
type BatchNorm struct {
	Mean, Variance *tensor.Dense // (features)

	// Learnt makes Start add a Gain of 1 and a Bias of 0, which then scale and shift the result, and are trained.
	Learnt     bool
	Gain, Bias *tensor.Dense // (features)
}

// Describe implements [Describer].
func (l *BatchNorm) Describe(f *Fields) {
	f.Type("batch_norm")
	f.Tensor("mean", &l.Mean)
	f.Tensor("variance", &l.Variance)
	f.Tensor("gain", &l.Gain)
	f.Tensor("bias", &l.Bias)
}

// Start implements [Layer].
func (l *BatchNorm) Start(sample *tensor.Dense, rng *rand.Rand) error {
	s := start(sample, rng)
	means, variances := channelMoments(s.sample)
	s.vector(&l.Mean, means)
	s.vector(&l.Variance, variances)
	if l.Learnt {
		s.constant(&l.Gain, 1, len(means))
		s.constant(&l.Bias, 0, len(means))
	}
	return s.err
}

// Apply implements [Layer].
func (l *BatchNorm) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("BatchNorm")
	channels := c.Batch("x", x)[1]
	for _, t := range []*tensor.Dense{l.Mean, l.Variance} {
		c.Require(t != nil, func() error { return errors.New("it has no statistics: call Start first") })
		c.Require(c.Err != nil || t.Dtype() == x.Dtype() && len(t.Raw) == channels*int(t.Dtype().Size()), func() error {
			return errors.Errorf("x has %d channels of %v but the statistics have %d of %v", channels, x.Dtype(), dense.Size(t.Shape()), t.Dtype())
		})
	}
	c.Require(c.Err != nil || !s.Training() || dense.Size(x.Shape()) > channels, func() error {
		return errors.New("a batch of one row has no variance to train on: raise the batch size")
	})
	var gain, bias *gorgonia.Node
	if l.Gain != nil || l.Bias != nil {
		gain, bias = s.Learn("gain", l.Gain), s.Learn("bias", l.Bias)
	}
	checkPerChannel(c, channels, gain, bias)
	norm := op.Norm{Mean: l.Mean, Variance: l.Variance, Momentum: 0.1, Epsilon: elementwise.NormEpsilon, Mode: s.mode()}
	return c.Then(func() (*gorgonia.Node, error) { return norm.Apply(x, gain, bias) })
}

// LRN is local response normalisation: x / (Bias + Alpha·Σx²)^Beta, summed over the channels within Radius.
// Alpha multiplies the sum, as in TensorFlow, and not the mean, as in PyTorch.
type LRN struct {
	weightless
	Radius            int
	Bias, Alpha, Beta float64
}

// Describe implements [Describer].
func (l *LRN) Describe(f *Fields) {
	f.Type("lrn")
	f.Int("radius", &l.Radius)
	f.Float("bias", &l.Bias)
	f.Float("alpha", &l.Alpha)
	f.Float("beta", &l.Beta)
}

// Apply implements [Layer].
func (l *LRN) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("LRN")
	channels := c.Batch("x", x)[1]
	c.Require(l.Radius >= 0 && l.Bias > 0 && l.Alpha >= 0 && l.Beta > 0 && !math.IsInf(l.Bias+l.Alpha+l.Beta, 0), func() error {
		return setting.Errorf("{Bias} (%v) and {Beta} (%v) must be positive, and {Radius} (%d) and {Alpha} (%v) not negative",
			l.Bias, l.Beta, l.Radius, l.Alpha)
	})
	return c.Then(func() (*gorgonia.Node, error) { return op.LRN(x, min(l.Radius, channels), l.Bias, l.Alpha, l.Beta) })
}
