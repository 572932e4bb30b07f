package kernel

import (
	"math"
	"reflect"
	"strings"

	"github.com/mercer/mercer/setting"
)

// builtin is the one table of this package's kernels. The command line, the search and the model file all read it.
// A kernel is a struct of float64 and int fields, and one that is called Sigma is its bandwidth.
func builtin(sigma float64, degree int) []Kernel {
	return []Kernel{
		Gaussian{sigma}, Laplacian{sigma}, Matern32{sigma}, Matern52{sigma},
		Polynomial{Scale: 1, Offset: 1, Degree: degree}, Linear{},
	}
}

// Name returns the name of a built-in kernel, which is that of its type in lower case. For any other it returns "".
func Name(k Kernel) string {
	for _, known := range builtin(0, 0) {
		if t := reflect.TypeOf(known); t == reflect.TypeOf(k) {
			return strings.ToLower(t.Name())
		}
	}
	return ""
}

// Names returns the names of the built-in kernels.
func Names() []string {
	var names []string
	for _, k := range builtin(0, 0) {
		names = append(names, Name(k))
	}
	return names
}

// Named returns the built-in kernel of this name, or nil. It has the given bandwidth or degree, if it has either,
// and a polynomial's Scale and Offset are 1.
func Named(name string, sigma float64, degree int) Kernel {
	for _, k := range builtin(sigma, degree) {
		if Name(k) == name {
			return k
		}
	}
	return nil
}

// Sigma returns the bandwidth of a built-in kernel that has one.
func Sigma(k Kernel) (sigma float64, ok bool) {
	if Name(k) == "" {
		return 0, false
	}
	if field := reflect.ValueOf(k).FieldByName("Sigma"); field.IsValid() {
		return field.Float(), true
	}
	return 0, false
}

// withSigma returns a kernel that [Sigma] accepts, with another bandwidth.
func withSigma(k Kernel, sigma float64) Kernel {
	other := reflect.New(reflect.TypeOf(k)).Elem()
	other.Set(reflect.ValueOf(k))
	other.FieldByName("Sigma").SetFloat(sigma)
	return other.Interface().(Kernel)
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

func (k Polynomial) check() error {
	if k.Degree < 1 || k.Degree > maxDegree {
		return setting.Errorf("{Degree} is %d, but must be from 1 to %d", k.Degree, maxDegree)
	}
	if math.IsNaN(k.Offset) || math.IsInf(k.Offset, 0) {
		return setting.Invalid("Offset", k.Offset, "be finite")
	}
	return positive("Scale", k.Scale)
}
