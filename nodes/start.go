package nodes

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

func checkSample(sample *tensor.Dense) (*tensor.Dense, error) {
	sample, err := dense.Contiguous(sample)
	switch {
	case err != nil:
		return nil, errors.Wrap(err, "the sample")
	case sample.Dims() < 2:
		return nil, errors.Errorf("the sample has shape %v, but must have at least 2 dimensions", sample.Shape())
	case dense.FirstNonFinite(sample) >= 0:
		return nil, errors.New("its input holds NaN or infinity")
	}
	return sample, nil
}

// A starter helps a layer to start. It keeps the first error, after which its methods do nothing.
// A sample that it refuses reads as a single zero, so that a layer can measure it before it checks for the error.
type starter struct {
	sample *tensor.Dense
	rng    *rand.Rand
	err    error
}

func start(sample *tensor.Dense, rng *rand.Rand) *starter {
	s := &starter{rng: rng}
	if s.sample, s.err = checkSample(sample); s.err == nil && rng == nil {
		s.err = errors.New("the random number generator is nil")
	}
	if s.err != nil {
		s.sample = dense.Zeros(tensor.Float64, 1, 1)
	}
	return s
}

func (s *starter) positive(name setting.Name, value int) {
	if s.err == nil && value < 1 {
		s.err = setting.Invalid(name, value, "be at least 1")
	}
}

// head returns at most this many of the sample's rows.
func (s *starter) head(rows int) *tensor.Dense {
	return dense.Rows(s.sample, 0, min(rows, dense.Len(s.sample)))
}

// resolve makes *k absolute for the sample, taking fallback if it is nil, and starts any weights that it has.
func (s *starter) resolve(k *kernel.Kernel, fallback kernel.Kernel) {
	if s.err != nil {
		return
	}
	chosen := cmp.Or[kernel.Kernel](*k, kernel.Relative{Kernel: fallback})
	if chosen, s.err = kernel.Resolve(chosen, dense.Float64s(s.head(2000)), dense.RowSize(s.sample)); s.err != nil {
		return
	}
	if covariances(chosen) != nil {
		chosen = Clone(chosen)
	}
	rows := dense.Flat(s.sample)
	for _, covariance := range covariances(chosen) {
		if s.err = setting.InType(covariance.Start(rows, s.rng), covariance); s.err != nil {
			return
		}
	}
	*k = chosen
}

// fill sets *t, if it is nil, to what values returns.
func (s *starter) fill(t **tensor.Dense, values func() []float64, shape ...int) {
	if s.err == nil && *t == nil {
		*t = dense.From(s.sample.Dtype(), values(), shape...)
	}
}

func (s *starter) vector(t **tensor.Dense, values []float64) {
	s.fill(t, func() []float64 { return values }, len(values))
}

func (s *starter) constant(t **tensor.Dense, value float64, shape ...int) {
	s.draw(t, func() float64 { return value }, shape...)
}

func (s *starter) normal(t **tensor.Dense, deviation float64, shape ...int) {
	s.draw(t, func() float64 { return deviation * s.rng.NormFloat64() }, shape...)
}

func (s *starter) draw(t **tensor.Dense, next func() float64, shape ...int) {
	s.fill(t, func() []float64 {
		data := make([]float64, dense.Size(shape))
		for i := range data {
			data[i] = next()
		}
		return data
	}, shape...)
}

// linear starts the weights and bias with which a layer ends, such that its outputs have mean 0 and the given deviation.
func (s *starter) linear(layer Layer, weights, bias **tensor.Dense, inputs, outputs int, spread float64) {
	s.positive("Width", outputs)
	if s.err == nil && !(spread >= 0 && spread < math.Inf(1)) {
		s.err = setting.Invalid("Spread", spread, "be positive and finite")
	}
	fresh := *weights == nil
	s.normal(weights, 1, inputs, outputs)
	s.constant(bias, 0, outputs)
	if s.err != nil || !fresh {
		return
	}
	var out *tensor.Dense
	if out, s.err = evaluate(layer, s.head(256)); s.err != nil {
		return
	}
	means, variances := channelMoments(out)
	gain := cmp.Or(spread, 1) / cmp.Or(math.Sqrt(stat.Mean(variances, nil)), 1)
	scaled := dense.Float64s(*weights)
	floats.Scale(gain, scaled)
	floats.Scale(-gain, means)
	*weights, *bias = dense.From(out.Dtype(), scaled, inputs, outputs), dense.From(out.Dtype(), means, outputs)
}

// eachChannel visits all the values of each index of t's second axis.
func eachChannel(t *tensor.Dense, visit func(c int, values []float64)) {
	data, channels, positions := dense.Float64s(t), t.Shape()[1], dense.Size(t.Shape()[2:])
	values := make([]float64, 0, len(data)/channels)
	for c := range channels {
		values = values[:0]
		for at := c * positions; at < len(data); at += channels * positions {
			values = append(values, data[at:][:positions]...)
		}
		visit(c, values)
	}
}

func channelMoments(t *tensor.Dense) (means, variances []float64) {
	means, variances = make([]float64, t.Shape()[1]), make([]float64, t.Shape()[1])
	eachChannel(t, func(c int, values []float64) { means[c], variances[c] = stat.PopMeanVariance(values, nil) })
	return means, variances
}
