package kernel_test

import (
	"fmt"

	"github.com/mercer/mercer/kernel"
)

// inverseQuadratic is a kernel of one's own, 1 / (1 + r²).
type inverseQuadratic struct{}

// Radial says that At takes the squared distance, and not the dot product.
func (inverseQuadratic) Radial() bool { return true }

// At returns the value, and its derivative in the squared distance.
func (inverseQuadratic) At(squared float64) (value, slope float64) {
	value = 1 / (1 + squared)
	return value, -value * value
}

// A kernel of your own needs two methods, and then goes wherever a built-in one does.
func ExampleKernel() {
	own, gaussian := inverseQuadratic{}, kernel.Gaussian{Sigma: 1}
	for _, k := range []kernel.Kernel{own, gaussian, kernel.Sum{own, gaussian}} {
		value, slope := k.At(1)
		fmt.Printf("%.3f %.3f\n", value, slope)
	}
	// Output:
	// 0.500 -0.250
	// 0.607 -0.303
	// 1.107 -0.553
}

func ExampleCheck() {
	fmt.Println(kernel.Check(kernel.Gaussian{Sigma: 2}))
	fmt.Println(kernel.Check(kernel.Gaussian{}))
	// Output:
	// <nil>
	// kernel.Gaussian: Sigma is 0, but must be positive and finite
}
