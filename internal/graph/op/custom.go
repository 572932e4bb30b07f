package op

import (
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// A Function is a user's own. Package ops documents it.
type Function[T simd.Float] interface {
	Forward(in [][]T, out []T)
	Backward(in [][]T, upstream []T, grads [][]T)
}

// Custom is the definition of a user's own op, of whose inputs the last Fixed have no gradient.
type Custom struct {
	Name   string
	Single func() Function[float32]
	Double func() Function[float64]
	Fixed  int
}

// Op returns the op for some inputs. Its settings are hidden in closures, so it is never merged with another.
func (c Custom) Op(result tensor.Shape, inputs ...Operand) *Op {
	single := func(*byte) function[float32] { return custom[float32]{c.Single()} }
	double := func(*byte) function[float64] { return custom[float64]{c.Double()} }
	return define(c.Name, new(byte), single, double).with(traits{targets: c.Fixed, noisy: true}).op(result, inputs...)
}

// custom hands a user's function zeroed results, so that it may either set them or add to them.
type custom[T simd.Float] struct{ Function[T] }

func (c custom[T]) forward(_ pass, in [][]T, out []T) {
	clear(out)
	c.Forward(in, out)
}

func (c custom[T]) backward(in [][]T, upstream []T, grads [][]T) {
	for _, grad := range grads {
		clear(grad)
	}
	c.Backward(in, upstream, grads)
}
