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
	return define(c.Name, new(byte), custom(c.Single), custom(c.Double)).with(traits{targets: c.Fixed, noisy: true, form: Form{Kind: "custom"}}).op(result, inputs...)
}

// custom hands a user's function zeroed results, so that it may either set them or add to them.
func custom[T simd.Float](newFunction func() Function[T]) constructor[T, *byte] {
	return func([]tensor.Shape, *byte) function[T] {
		f := newFunction()
		return function[T]{
			func(_ pass, in [][]T, out []T) {
				clear(out)
				f.Forward(in, out)
			},
			func(in [][]T, upstream []T, grads [][]T) {
				for _, grad := range grads {
					clear(grad)
				}
				f.Backward(in, upstream, grads)
			},
		}
	}
}
