package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// A stack is matrices that follow one another. One that has fewer than the product is gone through again and again.
type stack struct {
	count, rows, cols int // as they are stored
	transposed        bool
}

func stackOf(shape tensor.Shape, transposed int) stack {
	last := len(shape) - 1
	return stack{dense.Size(shape[:last-1]), shape[last-1], shape[last], transposed == 1}
}

func (s stack) extent() (rows, cols int) {
	if s.transposed {
		return s.cols, s.rows
	}
	return s.rows, s.cols
}

func (s stack) flipped() stack {
	s.transposed = !s.transposed
	return s
}

func factorOf[T simd.Float](s stack, data []T, i int) simd.Factor[T] {
	return simd.Factor[T]{Matrix: simd.Dense(data[i%s.count*s.rows*s.cols:], s.rows, s.cols), Transposed: s.transposed}
}

func productShape(f Form, in []tensor.Shape) tensor.Shape {
	a, b, outer := stackOf(in[0], f.Ints[0]), stackOf(in[1], f.Ints[1]), in[0]
	if b.count > a.count {
		outer = in[1]
	}
	rows, depth := a.extent()
	alsoDepth, cols := b.extent()
	require(depth == alsoDepth && len(in[0]) == len(in[1]) && max(a.count, b.count)%min(a.count, b.count) == 0)
	return append(slices.Clone(outer[:len(outer)-2]), rows, cols)
}

func newMatMul[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	a, b, c := stackOf(shapes[0], f.Ints[0]), stackOf(shapes[1], f.Ints[1]), stackOf(productShape(f, shapes), 0)
	if b.count == 1 && !a.transposed { // one tall product is faster
		a.rows, c.rows, a.count, c.count = a.count*a.rows, c.count*c.rows, 1, 1
	}
	count, work := c.count, a.rows*a.cols*c.cols
	var gemms []*compute.Gemm[T]
	// multiply sets z = x·y. Small products share the threads, and a large one takes them all.
	multiply := func(sz, sx, sy stack, z, x, y []T) {
		if sz.transposed {
			sx, sy, x, y = sy.flipped(), sx.flipped(), y, x
		}
		threads := 1
		if _, depth := sx.extent(); parallel.Threads(2, compute.GemmWork(sz.rows, sz.cols, depth)) == 1 {
			threads = parallel.Threads(sz.count, count*work*4)
		}
		for len(gemms) < threads {
			gemms = append(gemms, &compute.Gemm[T]{})
		}
		parallel.Run(threads, sz.count, func(thread, first int) {
			for i := first; i < count; i += sz.count {
				gemms[thread].Multiply(factorOf(sz, z, i).Matrix, 1, factorOf(sx, x, i), factorOf(sy, y, i), T(min(1, i-first)))
			}
		})
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) { multiply(c, a, b, out, in[0], in[1]) },
		func(in [][]T, upstream []T, grads [][]T) {
			if grads[0] != nil {
				multiply(a, c, b.flipped(), grads[0], upstream, in[1])
			}
			if grads[1] != nil {
				multiply(b, a.flipped(), c, grads[1], in[0], upstream)
			}
		},
	}
}
