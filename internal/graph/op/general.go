package op

import (
	"fmt"
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// These ops are the pieces of kernels that are not fused.

type betweenSettings struct {
	kernel       keyedKernel
	rows, others int
}

// Between returns the op for the Gram matrix of a kernel that is called for each pair.
func Between(k kernel.Pairwise, x, y Operand) *Op {
	s := betweenSettings{keyed(k), x.Shape()[0], y.Shape()[0]}
	return define(fmt.Sprintf("Gram(%T)", k), s, newBetween[float32], newBetween[float64]).op(tensor.Shape{s.rows, s.others}, x, y)
}

type between[T simd.Float] struct {
	kernel       kernel.Pairwise
	rows, others int
}

func newBetween[T simd.Float](s betweenSettings) function[T] {
	return between[T]{s.kernel.Kernel.(kernel.Pairwise), s.rows, s.others}
}

func rowsOf[T simd.Float](data []T, rows int) simd.Matrix[T] {
	return simd.Dense(data, rows, len(data)/rows)
}

func (b between[T]) forward(_ pass, in [][]T, out []T) {
	compute.Between(b.kernel, rowsOf(out, b.rows), rowsOf(in[0], b.rows), rowsOf(in[1], b.others))
}

func (b between[T]) backward(in [][]T, upstream []T, grads [][]T) {
	x, y, up := rowsOf(in[0], b.rows), rowsOf(in[1], b.others), rowsOf(upstream, b.rows)
	if grads[0] != nil {
		compute.BetweenGradient(b.kernel, rowsOf(grads[0], b.rows), x, y, up.N())
	}
	if grads[1] != nil {
		compute.BetweenGradient(b.kernel, rowsOf(grads[1], b.others), y, x, up.T())
	}
}

// Multiply returns a ⊙ b. Unlike gorgonia.HadamardProd, it overwrites neither.
func Multiply(a, b *gorgonia.Node) (*gorgonia.Node, error) {
	return define("Multiply", struct{}{}, newMultiplied[float32], newMultiplied[float64]).apply(a.Shape(), a, b)
}

type multiplied[T simd.Float] struct{}

func newMultiplied[T simd.Float](struct{}) function[T] { return multiplied[T]{} }

func (multiplied[T]) forward(_ pass, in [][]T, out []T) { simd.Multiply(out, in[0], in[1]) }

func (multiplied[T]) backward(in [][]T, upstream []T, grads [][]T) {
	for i, grad := range grads {
		simd.Multiply(grad, upstream, in[1-i])
	}
}

// InverseLengths returns exp(−logs) as a vector of this many elements. A lone logarithm serves them all.
func InverseLengths(logs *gorgonia.Node, count int) (*gorgonia.Node, error) {
	return define("InverseLengths", count, newInverseLengths[float32], newInverseLengths[float64]).apply(tensor.Shape{count}, logs)
}

func newInverseLengths[T simd.Float](int) function[T] {
	inverse := func(logs []T, i int) T { return T(math.Exp(-float64(logs[i%len(logs)]))) }
	return unary[T]{
		func(_ pass, out, logs []T) {
			for i := range out {
				out[i] = inverse(logs, i)
			}
		},
		func(grad, logs, upstream []T) {
			clear(grad)
			for i, up := range upstream {
				grad[i%len(logs)] -= up * inverse(logs, i)
			}
		},
	}
}

type patchSettings struct {
	images compute.Images
	window compute.Window
}

// Patches returns every zero-padded patch of some images as a row.
func Patches(image *gorgonia.Node, w compute.Window) (*gorgonia.Node, error) {
	s := patchSettings{images(image.Shape()), w}
	rows := s.images.Count * w.Positions(0, s.images.Height) * w.Positions(1, s.images.Width)
	result := tensor.Shape{rows, s.images.Channels * w.Size[0] * w.Size[1]}
	return define("Patches", s, newPatches[float32], newPatches[float64]).apply(result, image)
}

func newPatches[T simd.Float](s patchSettings) function[T] {
	unfolder := &compute.Unfolder[T]{Patches: compute.Patches[T]{Images: s.images, Window: s.window}}
	return unary[T]{
		func(_ pass, out, x []T) { unfolder.Forward(out, x) },
		func(grad, _, upstream []T) { unfolder.Backward(grad, upstream) },
	}
}
