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

// Between returns the op for the Gram matrix of a kernel that is called for each pair. Its blocks are as in [Pairs].
func Between(k kernel.Pairwise, x, y Operand, blocks int) *Op {
	result := tensor.Shape{x.Shape()[0], y.Shape()[0] / max(1, blocks)}
	o := define(fmt.Sprintf("Gram(%T)", k), keyed(k), newBetween[float32], newBetween[float64]).perBlock(blocks).op(result, x, y)
	o.pairs = &Pairs{Kernel: k, Blocks: blocks}
	return o
}

func newBetween[T simd.Float](shapes []tensor.Shape, keyed keyedKernel) function[T] {
	k, n, m := keyed.Kernel.(kernel.Pairwise), shapes[0][0], shapes[1][0]
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			compute.Between(k, rowsOf(out, n), rowsOf(in[0], n), rowsOf(in[1], m))
		},
		func(in [][]T, upstream []T, grads [][]T) {
			x, y, up := rowsOf(in[0], n), rowsOf(in[1], m), rowsOf(upstream, n)
			if grads[0] != nil {
				compute.BetweenGradient(k, rowsOf(grads[0], n), x, y, up.N())
			}
			if grads[1] != nil {
				compute.BetweenGradient(k, rowsOf(grads[1], m), y, x, up.T())
			}
		},
	}
}

func rowsOf[T simd.Float](data []T, rows int) simd.Matrix[T] {
	return simd.Dense(data, rows, len(data)/rows)
}

// Multiply returns a ⊙ b. Unlike gorgonia.HadamardProd, it overwrites neither.
func Multiply(a, b *gorgonia.Node) (*gorgonia.Node, error) {
	return Primitive(KindMultiply).Apply(a, b)
}

// InverseLengths returns exp(−logs) as a vector of this many elements. A lone logarithm serves them all.
func InverseLengths(logs *gorgonia.Node, count int) (*gorgonia.Node, error) {
	return define("InverseLengths", count, newInverseLengths[float32], newInverseLengths[float64]).apply(tensor.Shape{count}, logs)
}

func newInverseLengths[T simd.Float]([]tensor.Shape, int) function[T] {
	inverse := func(logs []T, i int) T { return T(math.Exp(-float64(logs[i%len(logs)]))) }
	return unary(
		func(out, logs []T) {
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
	)
}

// Patches returns the op that makes a row of every zero-padded patch of some images.
func Patches(image Operand, w compute.Window) *Op {
	s := images(image.Shape())
	result := tensor.Shape{s.Count * w.Positions(0, s.Height) * w.Positions(1, s.Width), s.Channels * w.Taps()}
	return define(KindPatches, w, newPatches[float32], newPatches[float64]).with(traits{window: w}).op(result, image)
}

func newPatches[T simd.Float](shapes []tensor.Shape, w compute.Window) function[T] {
	unfolder := &compute.Unfolder[T]{Patches: compute.Patches[T]{Images: images(shapes[0]), Window: w}}
	return withTranspose(unfolder.Forward, unfolder.Backward)
}
