package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
)

// An engine runs a function on raw elements, at one precision.
type engine interface {
	forward(p pass, in [][]byte, out []byte)
	backward(in [][]byte, upstream []byte, grads [][]byte)
}

type typedEngine[T simd.Float] struct {
	function  function[T]
	in, grads [][]T
}

func newEngine[T simd.Float](f function[T], inputs int) engine {
	return &typedEngine[T]{f, make([][]T, inputs), make([][]T, inputs)}
}

func cast[T simd.Float](dst [][]T, src [][]byte) [][]T {
	for i := range dst {
		dst[i] = dense.Cast[T](src[i])
	}
	return dst
}

func (e *typedEngine[T]) forward(p pass, in [][]byte, out []byte) {
	e.function.forward(p, cast(e.in, in), dense.Cast[T](out))
}

func (e *typedEngine[T]) backward(in [][]byte, upstream []byte, grads [][]byte) {
	if slices.ContainsFunc(grads, func(grad []byte) bool { return grad != nil }) {
		e.function.backward(cast(e.in, in), dense.Cast[T](upstream), cast(e.grads, grads))
	}
}

// A Runner runs an op outside any Gorgonia machine, on its caller's memory. It serves one goroutine.
// Its inputs and gradients are in the order that [Spread] gives.
type Runner struct {
	// BackwardFollows must be set before a forward pass that has a backward one.
	BackwardFollows bool
	// Constants promises that every input but the first keeps its value for good.
	Constants *Constants
	// Device takes a kernel's products with such constants. Nil is the processor.
	Device device.Device

	op     *Op
	engine engine
}

// Runner returns a new one.
func (o *Op) Runner() *Runner { return &Runner{op: o, engine: o.newEngine()} }

// Forward writes the op's result.
func (r *Runner) Forward(training bool, in [][]byte, out []byte) (err error) {
	defer r.op.explain(&err)
	r.engine.forward(pass{training, r.BackwardFollows, r.Constants, r.Device}, in, out)
	return nil
}

// Backward writes those gradients of the last forward pass that are not nil.
func (r *Runner) Backward(in [][]byte, upstream []byte, grads [][]byte) (err error) {
	defer r.op.explain(&err)
	r.engine.backward(in, upstream, grads)
	return nil
}
