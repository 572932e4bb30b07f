package elementwise

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// longestRun is how many elements are handled at once, which then stay in the cache from one pass to the next.
const longestRun = 2048

// Strides returns those of a row-major array. An axis of length 1 has the stride 0, so that it can be broadcast.
func Strides(shape []int) []int {
	strides, size := make([]int, len(shape)), 1
	for i, length := range slices.Backward(shape) {
		if length > 1 {
			strides[i] = size
		}
		size *= length
	}
	return strides
}

// offsets has a number for each array of a [Walk].
type offsets [3]int

func (o offsets) plus(times int, step offsets) offsets {
	return offsets{o[0] + times*step[0], o[1] + times*step[1], o[2] + times*step[2]}
}

type axis struct {
	length  int
	strides offsets
}

// A Walk goes over one shape in up to three arrays, which have strides of their own. The first is the one that is written.
type Walk []axis

// NewWalk joins neighbouring axes where it can, so that runs along the last are long.
func NewWalk(shape []int, strides ...[]int) Walk {
	w := Walk{{length: 1}}
	for i, length := range shape {
		next := axis{length: length}
		for array := range strides {
			next.strides[array] = strides[array][i]
		}
		switch last := &w[len(w)-1]; {
		case length == 1:
		case last.length == 1 || last.strides == (offsets{}).plus(length, next.strides):
			*last = axis{last.length * length, next.strides}
		default:
			w = append(w, next)
		}
	}
	return w
}

func (w Walk) steps() offsets { return w[len(w)-1].strides }

// runs visits every run along the last axis. Threads share out an axis along which the first array moves,
// so no two write the same element, and a sum is taken in one order.
func (w Walk) runs(cost int, visit func(at offsets, n int)) {
	const enough = 16 // places to share out
	shared := -1
	for i, a := range w {
		if cost *= a.length; a.strides[0] != 0 && (shared < 0 || w[shared].length < min(enough, a.length)) {
			shared = i
		}
	}
	if shared < 0 {
		w.from(offsets{}, visit)
		return
	}
	parallel.Spans(w[shared].length, cost/w[shared].length, func(from, to int) {
		part := slices.Clone(w)
		part[shared].length = to - from
		part.from(offsets{}.plus(from, w[shared].strides), visit)
	})
}

func (w Walk) from(at offsets, visit func(at offsets, n int)) {
	for i := 0; len(w) > 1 && i < w[0].length; i++ {
		w[1:].from(at.plus(i, w[0].strides), visit)
	}
	for i := 0; len(w) == 1 && i < w[0].length; i += longestRun {
		visit(at.plus(i, w[0].strides), min(longestRun, w[0].length-i))
	}
}

// Copy sets each element of dst that the walk reaches to that of src.
func Copy[T simd.Float](dst, src []T, w Walk) {
	step, outer := w.steps(), w[:len(w)-1]
	if len(outer) > 0 && outer.steps()[1] == 1 && step[0] == 1 && step[1] > 1 {
		cols := w[len(w)-1].length
		outer.runs(cols*parallel.ElementCost/2, func(at offsets, rows int) {
			simd.For[T]().Transpose(
				simd.Matrix[T]{Data: dst[at[0]:], Rows: rows, Cols: cols, Stride: outer.steps()[0]},
				simd.Matrix[T]{Data: src[at[1]:], Rows: cols, Cols: rows, Stride: step[1]})
		})
		return
	}
	w.runs(parallel.ElementCost/2, func(at offsets, n int) {
		if step[0] == 1 && step[1] == 1 {
			copy(dst[at[0]:][:n], src[at[1]:])
			return
		}
		for i := range n {
			dst[at[0]+i*step[0]] = src[at[1]+i*step[1]]
		}
	})
}

// A Summer takes sums over the axes along which its Walk's first array does not move.
type Summer[T simd.Float] struct {
	Walk
	ones []T
}

// Sum sets dst to scale times the sum of the elements of src that fall on each of its own.
func (s *Summer[T]) Sum(dst, src []T, scale T) {
	r, step := simd.For[T](), s.steps()
	ones := simd.Ones(&s.ones, min(longestRun, len(src)))
	clear(dst)
	s.runs(parallel.ElementCost/2, func(at offsets, n int) {
		switch run := src[at[1]:][:n]; {
		case n < 16: // too short for vectors to pay
			for i, v := range run {
				dst[at[0]+i*step[0]] += scale * v
			}
		case step[0] == 0:
			dst[at[0]] += scale * r.Dot(run, ones)
		default:
			r.Combine(dst[at[0]:][:n], 1, dst[at[0]:], scale, run)
		}
	})
}

// Zip sets dst = f(a, b), element by element.
func Zip[T simd.Float](dst, a, b []T, w Walk, f func(a, b float64) float64) {
	step := w.steps()
	w.runs(2*parallel.ElementCost, func(at offsets, n int) {
		for i := range n {
			dst[at[0]+i*step[0]] = T(f(float64(a[at[1]+i*step[1]]), float64(b[at[2]+i*step[2]])))
		}
	})
}

// ZipSum sets dst = a + sign·b. Along the last axis, one of those may stand still.
func ZipSum[T simd.Float](dst, a, b []T, w Walk, sign T) {
	r, step := simd.For[T](), w.steps()
	w.runs(parallel.ElementCost/2, func(at offsets, n int) {
		switch out, a, b := dst[at[0]:][:n], a[at[1]:], b[at[2]:]; {
		case step[2] == 0:
			r.Affine(out, a[:n], 0, 1, sign*b[0])
		case step[1] == 0:
			r.Affine(out, b[:n], 0, sign, a[0])
		default:
			r.Combine(out, 1, a, sign, b)
		}
	})
}

// ZipProduct is [ZipSum] for dst = a ⊙ b.
func ZipProduct[T simd.Float](dst, a, b []T, w Walk) {
	r, step := simd.For[T](), w.steps()
	w.runs(parallel.ElementCost/2, func(at offsets, n int) {
		switch out, a, b := dst[at[0]:][:n], a[at[1]:], b[at[2]:]; {
		case step[2] == 0:
			r.Affine(out, a[:n], 0, b[0], 0)
		case step[1] == 0:
			r.Affine(out, b[:n], 0, a[0], 0)
		default:
			r.Multiply(out, a, b)
		}
	})
}
