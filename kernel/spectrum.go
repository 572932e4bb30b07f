package kernel

import (
	"cmp"
	"fmt"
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
// z(x) = √(2/features)·cos(x·omega + phase) has E[z(x)·z(y)] = k(x, y) / k(x, x).
// k is [Spectral], or is put together from kernels that are.
func Frequencies(k Kernel, dims, features int, rng *rand.Rand) (omega, phase []float64, err error) {
	if err := Check(k); err != nil {
		return nil, nil, err
	}
	if err := checkSpectral(k); err != nil {
		return nil, nil, err
	}
	if dims < 1 || features < 1 {
		return nil, nil, errors.Errorf("cannot draw %d random features of %d inputs: both must be at least 1", features, dims)
	}
	omega, phase = make([]float64, dims*features), make([]float64, features)
	for j := range features {
		spread := deviation(k, rng)
		for i := range dims {
			omega[i*features+j] = spread * rng.NormFloat64()
		}
		phase[j] = 2 * math.Pi * rng.Float64()
	}
	return omega, phase, nil
}

func checkSpectral(k Kernel) error {
	if _, ok := k.(Spectral); !ok && (Parts(k) == nil || !Resolved(k)) {
		return errors.Errorf("the %s kernel has no random Fourier features: they need a shift-invariant kernel that implements Spectral", cmp.Or(Name(k), fmt.Sprintf("%T", k)))
	}
	for _, part := range Parts(k) {
		if err := checkSpectral(part); err != nil {
			return err
		}
	}
	return nil
}

// deviation draws from k's spectrum. That of a sum is a mixture of its parts', and a product adds up their frequencies.
func deviation(k Kernel, rng *rand.Rand) float64 {
	switch k := k.(type) {
	case Sum:
		left, _ := k.At(0)
		left *= rng.Float64()
		for _, part := range k[1:] {
			peak, _ := part.At(0)
			if left -= peak; left < 0 {
				return deviation(part, rng)
			}
		}
		return deviation(k[0], rng)
	case Product:
		var total float64
		for _, part := range k {
			total = math.Hypot(total, deviation(part, rng))
		}
		return total
	case Scaled:
		return deviation(k.Kernel, rng)
	case Stretched:
		return deviation(k.Kernel, rng) / k.Length
	}
	return k.(Spectral).Deviation(rng)
}
