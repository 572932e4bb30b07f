package kernel

import (
	"math"
	"slices"

	"github.com/pkg/errors"
)

// Sum is the sum of some kernels, which need not be of one kind: a Gaussian and a Linear follow both a curve and a trend.
type Sum []Kernel

// Product is the product of some kernels, which need not be of one kind.
type Product []Kernel

// Scaled is Factor·k(x, y). It weighs a part of a [Sum].
type Scaled struct {
	Kernel Kernel
	Factor float64
}

// Stretched is k(x/Length, y/Length). It gives any kernel a bandwidth.
type Stretched struct {
	Kernel Kernel
	Length float64
}

// Parts returns the kernels that a [Sum], [Product], [Scaled], [Stretched] or [Relative] is made of, and otherwise nil.
func Parts(k Kernel) []Kernel {
	switch k := k.(type) {
	case Sum:
		return slices.Clone(k)
	case Product:
		return slices.Clone(k)
	case Scaled:
		return []Kernel{k.Kernel}
	case Stretched:
		return []Kernel{k.Kernel}
	case Relative:
		return []Kernel{k.Kernel}
	}
	return nil
}

// WithParts returns k with others in place of its [Parts].
func WithParts(k Kernel, parts []Kernel) Kernel {
	switch k := k.(type) {
	case Sum:
		return Sum(parts)
	case Product:
		return Product(parts)
	case Scaled:
		return Scaled{parts[0], k.Factor}
	case Stretched:
		return Stretched{parts[0], k.Length}
	case Relative:
		return Relative{parts[0]}
	}
	return k
}

func allRadial(parts []Kernel) bool {
	return !slices.ContainsFunc(parts, func(part Kernel) bool { return !part.Radial() })
}

// Radial reports whether every part is radial.
func (k Sum) Radial() bool { return allRadial(k) }

// Radial reports whether every part is radial.
func (k Product) Radial() bool { return allRadial(k) }

// Radial implements [Kernel].
func (k Scaled) Radial() bool { return k.Kernel.Radial() }

// Radial implements [Kernel].
func (k Stretched) Radial() bool { return k.Kernel.Radial() }

// At implements [Kernel]. It returns NaN unless the sum is [Fused].
func (k Sum) At(t float64) (value, slope float64) {
	for _, part := range k {
		if part.Radial() != k[0].Radial() {
			return math.NaN(), math.NaN()
		}
		v, s := part.At(t)
		value, slope = value+v, slope+s
	}
	return value, slope
}

// At implements [Kernel]. It returns NaN unless the product is [Fused].
func (k Product) At(t float64) (value, slope float64) {
	value = 1
	for _, part := range k {
		if part.Radial() != k[0].Radial() {
			return math.NaN(), math.NaN()
		}
		v, s := part.At(t)
		value, slope = value*v, slope*v+value*s
	}
	return value, slope
}

// At implements [Kernel].
func (k Scaled) At(t float64) (value, slope float64) {
	value, slope = k.Kernel.At(t)
	return k.Factor * value, k.Factor * slope
}

// At implements [Kernel].
func (k Stretched) At(t float64) (value, slope float64) {
	square := k.Length * k.Length
	value, slope = k.Kernel.At(t / square)
	return value, slope / square
}

func (k Sum) check() error       { return someParts(k) }
func (k Product) check() error   { return someParts(k) }
func (k Scaled) check() error    { return positive("Factor", k.Factor) }
func (k Stretched) check() error { return positive("Length", k.Length) }

func someParts(parts []Kernel) error {
	if len(parts) == 0 {
		return errors.New("it has no parts")
	}
	return nil
}
