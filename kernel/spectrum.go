package kernel

import (
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
)

// Spectral is a kernel that random Fourier features can approximate.
// The spectrum of a radial kernel is a mixture of normal distributions.
type Spectral interface {
	Kernel
	// Deviation draws the standard deviation of one frequency vector's elements.
	Deviation(rng *rand.Rand) float64
}

// Deviation returns 1/σ: the frequencies are normal.
func (k Gaussian) Deviation(*rand.Rand) float64 { return 1 / k.Sigma }

// Deviation makes the frequencies multivariate t with 1 degree of freedom.
func (k Laplacian) Deviation(rng *rand.Rand) float64 { return studentScale(rng, 1) / k.Sigma }

// Deviation makes the frequencies multivariate t with 3 degrees of freedom.
func (k Matern32) Deviation(rng *rand.Rand) float64 { return studentScale(rng, 3) / k.Sigma }

// Deviation makes the frequencies multivariate t with 5 degrees of freedom.
func (k Matern52) Deviation(rng *rand.Rand) float64 { return studentScale(rng, 5) / k.Sigma }

func studentScale(rng *rand.Rand, degrees int) float64 {
	var chiSquared float64
	for range degrees {
		z := rng.NormFloat64()
		chiSquared += z * z
	}
	return math.Sqrt(float64(degrees) / chiSquared)
}

// Frequencies draws omega (dims, features), row-major, and phase (features), such that
// z(x) = √(2/features)·cos(x·omega + phase) has E[z(x)·z(y)] = k(x, y).
func Frequencies(k Kernel, dims, features int, rng *rand.Rand) (omega, phase []float64, err error) {
	if err := Check(k); err != nil {
		return nil, nil, err
	}
	spectral, ok := k.(Spectral)
	if !ok {
		return nil, nil, errors.Errorf("%T has no random Fourier features: they need a shift-invariant kernel that implements kernel.Spectral", k)
	}
	if dims < 1 || features < 1 {
		return nil, nil, errors.Errorf("cannot draw %d random features of %d inputs: both must be at least 1", features, dims)
	}
	omega, phase = make([]float64, dims*features), make([]float64, features)
	for j := range features {
		deviation := spectral.Deviation(rng)
		for i := range dims {
			omega[i*features+j] = deviation * rng.NormFloat64()
		}
		phase[j] = 2 * math.Pi * rng.Float64()
	}
	return omega, phase, nil
}
