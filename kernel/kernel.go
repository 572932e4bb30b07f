package kernel

import (
	"math"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/setting"
)

// A Kernel is k(x, y) = f(t), where t is ‖x − y‖² or x·y. For any other kind of kernel, embed [General].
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

// General is embedded by a kernel that is no function of ‖x − y‖² or x·y. It supplies the methods of [Kernel],
// and the type goes on to implement [Pairwise] or, if it has weights to learn, nodes.Covariance.
type General struct{}

// Radial returns false.
func (General) Radial() bool { return false }

// At returns NaN: there is no f.
func (General) At(float64) (value, slope float64) { return math.NaN(), math.NaN() }

func (General) general() {}

// A Pairwise is any symmetric k(x, y). It must embed [General]. It is called once for each pair, from many goroutines.
type Pairwise interface {
	Kernel
	// Between returns k(x, y). If slope is not nil, it gets the derivative in each element of x.
	Between(x, y, slope []float64) float64
}

// Fused reports whether k is a function of ‖x − y‖² alone or of x·y alone. Only then does At mean anything, and
// only then does an op evaluate k inside its one matrix product.
func Fused(k Kernel) bool {
	if _, general := k.(interface{ general() }); general || k == nil {
		return false
	}
	return !slices.ContainsFunc(Parts(k), func(part Kernel) bool { return !Fused(part) || part.Radial() != k.Radial() })
}

// Check returns an error if k's settings are not usable.
func Check(k Kernel) error {
	if k == nil {
		return errors.New("the kernel is nil")
	}
	if t := reflect.TypeOf(k); t.Kind() == reflect.Pointer && t.Elem().PkgPath() == ownPackage {
		return errors.Errorf("%T: pass the kernel by value, not by pointer", k)
	}
	for _, part := range Parts(k) {
		if err := Check(part); err != nil {
			return err
		}
	}
	if sigma, ok := Sigma(k); ok {
		return setting.InType(positive("Sigma", sigma), k)
	}
	// A user's type that embeds one of ours inherits check, but may mean something else by its fields.
	if own, ok := k.(interface{ check() error }); ok && reflect.TypeOf(k).PkgPath() == ownPackage {
		return setting.InType(own.check(), k)
	}
	if _, pairwise := k.(Pairwise); pairwise && Fused(k) {
		return errors.Errorf("%T has a method Between, so it must embed kernel.General", k)
	}
	if user, ok := k.(interface{ Validate() error }); ok {
		return setting.InType(user.Validate(), k)
	}
	return nil
}

var ownPackage = reflect.TypeFor[General]().PkgPath()

func positive(field setting.Name, value float64) error {
	if value > 0 && !math.IsInf(value, 0) {
		return nil
	}
	return setting.Invalid(field, value, "be positive and finite")
}
