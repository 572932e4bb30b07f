package dense

import (
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// FirstNonFinite returns the index of t's first NaN or infinity, or −1.
func FirstNonFinite(t *tensor.Dense) int {
	if t.Dtype() == tensor.Float32 {
		return simd.FirstNonFinite(Floats[float32](t))
	}
	return simd.FirstNonFinite(Floats[float64](t))
}
