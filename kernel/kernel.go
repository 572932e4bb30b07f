package kernel

import (
	"math"

	"github.com/pkg/errors"
)

// A Kernel is k(x, y) = f(t), where t is ‖x − y‖² or x·y.
//
// The kernels of this package run on vector instructions. Any other type is
// called once for each pair, from many goroutines. It may also have a method
// Validate() error, which [Check] calls.
type Kernel interface {
	// Radial reports whether t is ‖x − y‖². Otherwise it is x·y.
	Radial() bool
	// At returns f(t) and f′(t). For a radial kernel, an infinite f′(0) is taken as 0.
	At(t float64) (value, slope float64)
}

// Gaussian is exp(−r² / 2σ²).
type Gaussian struct{ Sigma float64 }

// Laplacian is exp(−r / σ). Its gradient at r = 0 is taken as 0.
type Laplacian struct{ Sigma float64 }

// Matern32 is (1 + s)·exp(−s), with s = √3·r/σ.
type Matern32 struct{ Sigma float64 }

// Matern52 is (1 + s + s²/3)·exp(−s), with s = √5·r/σ.
type Matern52 struct{ Sigma float64 }

// Polynomial is (Scale·x·y + Offset)^Degree.
type Polynomial struct {
	Scale, Offset float64
	Degree        int
}

// Linear is x·y.
type Linear struct{}

// Radial returns true.
func (Gaussian) Radial() bool { return true }

// Radial returns true.
func (Laplacian) Radial() bool { return true }

// Radial returns true.
func (Matern32) Radial() bool { return true }

// Radial returns true.
func (Matern52) Radial() bool { return true }

// Radial returns false.
func (Polynomial) Radial() bool { return false }

// Radial returns false.
func (Linear) Radial() bool { return false }

// At implements [Kernel].
func (k Gaussian) At(r2 float64) (value, slope float64) {
	scale := -0.5 / (k.Sigma * k.Sigma)
	value = math.Exp(scale * r2)
	return value, scale * value
}

// At implements [Kernel].
func (k Laplacian) At(r2 float64) (value, slope float64) {
	if r2 == 0 {
		return 1, 0
	}
	r := math.Sqrt(r2)
	value = math.Exp(-r / k.Sigma)
	return value, -value / (2 * k.Sigma * r)
}

// At implements [Kernel].
func (k Matern32) At(r2 float64) (value, slope float64) {
	s := math.Sqrt(3*r2) / k.Sigma
	e := math.Exp(-s)
	return (1 + s) * e, -1.5 * e / (k.Sigma * k.Sigma)
}

// At implements [Kernel].
func (k Matern52) At(r2 float64) (value, slope float64) {
	s := math.Sqrt(5*r2) / k.Sigma
	e := math.Exp(-s)
	return (1 + s + s*s/3) * e, -5 * (1 + s) * e / (6 * k.Sigma * k.Sigma)
}

// At implements [Kernel].
func (k Polynomial) At(dot float64) (value, slope float64) {
	base := k.Scale*dot + k.Offset
	lower := math.Pow(base, float64(k.Degree-1))
	return lower * base, float64(k.Degree) * k.Scale * lower
}

// At implements [Kernel].
func (Linear) At(dot float64) (value, slope float64) { return dot, 1 }

// maxDegree lies far past any degree that does not overflow.
const maxDegree = 100

// Check returns an error if k's settings are not usable.
func Check(k Kernel) error {
	if sigma, ok := Sigma(k); ok {
		return positive(k, "Sigma", sigma)
	}
	switch k := k.(type) {
	case nil:
		return errors.New("the kernel is nil")
	case *Gaussian, *Laplacian, *Matern32, *Matern52, *Polynomial, *Linear, *Relative:
		return errors.Errorf("%T: pass the kernel by value, not by pointer", k)
	case Relative:
		return Check(k.Kernel)
	case Polynomial:
		if k.Degree < 1 || k.Degree > maxDegree {
			return errors.Errorf("%T: Degree is %d, but must be from 1 to %d", k, k.Degree, maxDegree)
		}
		if math.IsNaN(k.Offset) || math.IsInf(k.Offset, 0) {
			return errors.Errorf("%T: Offset is %v, but must be finite", k, k.Offset)
		}
		return positive(k, "Scale", k.Scale)
	case interface{ Validate() error }:
		return errors.Wrapf(k.Validate(), "%T", k)
	}
	return nil
}

func positive(k Kernel, field string, value float64) error {
	if value > 0 && !math.IsInf(value, 0) {
		return nil
	}
	return errors.Errorf("%T: %s is %v, but must be positive and finite", k, field, value)
}

// Sigma returns the bandwidth of one of this package's four radial kernels.
func Sigma(k Kernel) (sigma float64, ok bool) {
	switch k := k.(type) {
	case Gaussian:
		return k.Sigma, true
	case Laplacian:
		return k.Sigma, true
	case Matern32:
		return k.Sigma, true
	case Matern52:
		return k.Sigma, true
	}
	return 0, false
}
