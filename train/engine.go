package train

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// adder is Gorgonia's engine with a vectorised sum. A tape machine adds up each weight's gradient,
// at least once a step, and its own loop takes three times as long as the solver.
type adder struct{ gorgonia.StandardEngine }

// Add takes the plain case of a sum that overwrites a tensor, and leaves the others to Gorgonia.
func (e adder) Add(a, b tensor.Tensor, opts ...tensor.FuncOpt) (tensor.Tensor, error) {
	given, into := tensor.ParseFuncOpts(opts...), a
	if given.Safe() || given.Reuse() != nil {
		into = given.Reuse()
	}
	sum, x, y := plainLike(into, a), plainLike(a, a), plainLike(b, a)
	switch {
	case sum == nil || x == nil || y == nil || given.Incr() != nil:
		return e.StandardEngine.Add(a, b, opts...)
	case sum.Dtype() == tensor.Float32:
		elementwise.Add(dense.Floats[float32](sum), dense.Floats[float32](x), dense.Floats[float32](y))
	default:
		elementwise.Add(dense.Floats[float64](sum), dense.Floats[float64](x), dense.Floats[float64](y))
	}
	return sum, nil
}

// plainLike returns t if it holds floats in row-major order, in the other's shape and precision. Otherwise it returns nil.
func plainLike(t, other tensor.Tensor) *tensor.Dense {
	plain, ok := t.(*tensor.Dense)
	if !ok || plain.IsMasked() || plain.Dtype() != other.Dtype() || !slices.Equal(plain.Shape(), other.Shape()) {
		return nil
	}
	if own, err := dense.Contiguous(plain); err != nil || own != plain {
		return nil
	}
	return plain
}
