// Package elementwise holds the layers and losses that need no matrix product, and the step of Adam.
package elementwise

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
)

// Channels is the shape (Count, Channels, Positions) of a batch. For a matrix, Positions is 1.
type Channels struct{ Count, Channels, Positions int }

// Affine sets dst = (x − shift)·scale + bias, with one of each for a channel. A nil slice is left out.
func Affine[T simd.Float](dst, x, shift, scale, bias []T, s Channels) {
	or := func(values []T, absent T) []T {
		if values == nil {
			return slices.Repeat([]T{absent}, s.Channels)
		}
		return values[:s.Channels]
	}
	shift, scale, bias = or(shift, 0), or(scale, 1), or(bias, 0)
	r, size := simd.For[T](), s.Channels*s.Positions
	parallel.Spans(s.Count, size*parallel.ElementCost/2, func(from, to int) {
		for row := from; row < to; row++ {
			if s.Positions == 1 {
				affineRow(r, dst[row*size:][:size], x[row*size:][:size], shift, scale, bias)
				continue
			}
			for c := range s.Channels {
				at := row*size + c*s.Positions
				r.Affine(dst[at:], x[at:][:s.Positions], shift[c], scale[c], bias[c])
			}
		}
	})
}

func affineRow[T simd.Float](r simd.Routines[T], dst, x, shift, scale, bias []T) {
	r.Combine(dst, 1, x, -1, shift)
	r.Multiply(dst, dst, scale)
	r.Combine(dst, 1, dst, 1, bias)
}

// ChannelSums sets sums[c] to the sum of a·b over channel c, or of a alone if b is nil.
func ChannelSums[T simd.Float](sums, a, b []T, s Channels) {
	size, step := s.Channels*s.Positions, s.Positions
	if b == nil {
		b, step = slices.Repeat([]T{1}, max(s.Channels, s.Positions)), 0
	}
	parallel.Spans(s.Channels, s.Count*s.Positions*parallel.ElementCost/4, func(from, to int) {
		r, own := simd.For[T](), sums[from:to]
		clear(own)
		var products []T
		for row := range s.Count {
			left, right := a[row*size+from*s.Positions:], b[(row*s.Channels+from)*step:]
			if s.Positions == 1 {
				r.Multiply(simd.Resize(&products, len(own)), left[:len(own)], right[:len(own)])
				r.Combine(own, 1, own, 1, products)
				continue
			}
			for c := range own {
				own[c] += r.Dot(left[c*s.Positions:][:s.Positions], right[c*step:])
			}
		}
	})
}

// Rectify multiplies src by leak where x is negative, and leaves the rest. With src = x it is the rectifier.
func Rectify[T simd.Float](dst, src, x []T, leak T) {
	const tiny = 0x1p-126 // opens the gate at 0, as gorgonia.Rectify's gradient is 1 there
	r := simd.For[T]()
	parallel.Spans(len(x), parallel.ElementCost/2, func(from, to int) {
		for ; from < to; from += longestRun {
			end := min(to, from+longestRun)
			out := dst[from:end]
			r.Affine(out, x[from:end], 0, 1, tiny)
			if r.Gate(out, src[from:end], out); leak != 0 {
				r.Combine(out, 1-leak, out, leak, src[from:end])
			}
		}
	})
}

// DrawMask fills mask with zeros, at the given rate, and with 1/(1 − rate) elsewhere.
// Its numbers are SplitMix64's, which threads can draw out of order, and each serves two elements.
func DrawMask[T simd.Float](mask []T, rate float64, source rand.Source) {
	choices, threshold, seed := [2]T{T(1 / (1 - rate)), 0}, uint64(rate*(1<<32)), source.Uint64()
	parallel.Spans(simd.CeilDiv(len(mask), 2), 2*parallel.ElementCost, func(from, to int) {
		for i := from; i < to; i++ {
			bits := random.Mix(seed, uint64(i))
			mask[min(2*i+1, len(mask)-1)] = choices[(bits>>32-threshold)>>63]
			mask[2*i] = choices[(bits&math.MaxUint32-threshold)>>63]
		}
	})
}

// Multiply sets dst = a ⊙ b, on all cores.
func Multiply[T simd.Float](dst, a, b []T) {
	parallel.Spans(len(dst), parallel.ElementCost/2, func(from, to int) { simd.Multiply(dst[from:to], a[from:to], b[from:to]) })
}

// Scale sets dst = by·x, on all cores.
func Scale[T simd.Float](dst, x []T, by T) {
	parallel.Spans(len(x), parallel.ElementCost/2, func(from, to int) { simd.For[T]().Affine(dst[from:to], x[from:to], 0, by, 0) })
}

// Add sets dst = a + b, on all cores.
func Add[T simd.Float](dst, a, b []T) {
	parallel.Spans(len(dst), parallel.ElementCost/2, func(from, to int) { simd.For[T]().Combine(dst[from:to], 1, a[from:to], 1, b[from:to]) })
}

// Adam takes one step of the solver in place, and zeroes grad.
func Adam[T simd.Float](w, grad, mean, square []T, c simd.Adam[T]) {
	parallel.Spans(len(w), parallel.ElementCost/2, func(from, to int) {
		simd.For[T]().Adam(w[from:to], grad[from:to], mean[from:to], square[from:to], c)
	})
}

// Unskew sets dst to the Yeo-Johnson transform of x, with a power for each channel.
// With an upstream gradient, it writes the gradient of x instead.
func Unskew[T simd.Float](dst, x, powers, upstream []T, s Channels) {
	row := s.Channels * s.Positions
	parallel.Spans(s.Count, 16*row*parallel.ElementCost, func(from, to int) {
		for i := from * row; i < to*row; i++ {
			value, logSlope := float64(x[i]), 0.0
			if power := float64(powers[i/s.Positions%s.Channels]); power != 1 {
				value, logSlope = stats.YeoJohnson(value, math.Log1p(math.Abs(value)), power)
			}
			if dst[i] = T(value); upstream != nil {
				dst[i] = upstream[i] * T(math.Exp(logSlope))
			}
		}
	})
}
