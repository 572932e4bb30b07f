package compute

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/simd"
)

// Channels is the shape (Count, Channels, Positions) of a batch. For a matrix, Positions is 1.
type Channels struct{ Count, Channels, Positions int }

// Affine sets dst = (x − shift)·scale + bias, with one of each for a channel. A nil slice is left out.
func Affine[T Float](dst, x, shift, scale, bias []T, s Channels) {
	or := func(values []T, absent T) []T {
		if values == nil {
			return slices.Repeat([]T{absent}, s.Channels)
		}
		return values[:s.Channels]
	}
	shift, scale, bias = or(shift, 0), or(scale, 1), or(bias, 0)
	r, size := simd.For[T](), s.Channels*s.Positions
	Spans(s.Count, size*elementCost/2, func(from, to int) {
		for row := from; row < to; row++ {
			if s.Positions == 1 {
				affineRow(dst[row*size:], x[row*size:][:size], shift, scale, bias)
				continue
			}
			for c := range s.Channels {
				at := row*size + c*s.Positions
				r.Affine(dst[at:], x[at:][:s.Positions], shift[c], scale[c], bias[c])
			}
		}
	})
}

func affineRow[T Float](dst, x, shift, scale, bias []T) {
	dst, shift, scale, bias = dst[:len(x)], shift[:len(x)], scale[:len(x)], bias[:len(x)]
	for i, v := range x {
		dst[i] = (v-shift[i])*scale[i] + bias[i]
	}
}

// ChannelSums sets sums[c] to the sum of a·b over channel c, or of a alone if b is nil.
func ChannelSums[T Float](sums, a, b []T, s Channels) {
	size, step := s.Channels*s.Positions, s.Positions
	if b == nil {
		b, step = slices.Repeat([]T{1}, max(s.Channels, s.Positions)), 0
	}
	Spans(s.Channels, s.Count*s.Positions*elementCost/4, func(from, to int) {
		r, own := simd.For[T](), sums[from:to]
		clear(own)
		for row := range s.Count {
			left, right := a[row*size+from*s.Positions:], b[(row*s.Channels+from)*step:]
			if s.Positions == 1 {
				addProducts(own, left, right)
				continue
			}
			for c := range own {
				own[c] += r.Dot(left[c*s.Positions:][:s.Positions], right[c*step:])
			}
		}
	})
}

func addProducts[T Float](sums, a, b []T) {
	a, b = a[:len(sums)], b[:len(sums)]
	for i := range sums {
		sums[i] += a[i] * b[i]
	}
}

// Gate copies src to dst where x is positive or NaN, and zeroes the rest. With src = x it is the rectifier.
func Gate[T Float](dst, src, x []T) {
	Spans(len(x), elementCost/2, func(from, to int) { simd.For[T]().Gate(dst[from:to], src[from:to], x[from:to]) })
}

// DrawMask fills mask with zeros, at the given rate, and with 1/(1 − rate) elsewhere.
func DrawMask[T Float](mask []T, rate float64, source rand.Source) {
	choices, threshold := [2]T{0, T(1 / (1 - rate))}, uint32(rate*math.MaxUint32)
	for i := range mask {
		kept := 1
		if uint32(source.Uint64()>>32) < threshold {
			kept = 0
		}
		mask[i] = choices[kept]
	}
}

// Multiply sets dst = a ⊙ b.
func Multiply[T Float](dst, a, b []T) { simd.For[T]().Multiply(dst, a, b) }

// Add sets dst = a + b, on all cores.
func Add[T Float](dst, a, b []T) {
	Spans(len(dst), elementCost/2, func(from, to int) { simd.For[T]().Combine(dst[from:to], 1, a[from:to], 1, b[from:to]) })
}

// Extremes returns the least and the greatest of some finite values. It is several times faster than slices.Min and Max.
func Extremes[T Float](x []T) (low, high T) {
	low, high = x[0], x[0]
	for _, v := range x {
		if v < low {
			low = v
		} else if v > high {
			high = v
		}
	}
	return low, high
}

// Accumulate adds src to dst.
func Accumulate[T Float](dst, src []T) { simd.For[T]().Combine(dst, 1, dst, 1, src) }

// Adam takes one step of the solver in place, and zeroes grad.
func Adam[T Float](w, grad, mean, square []T, c simd.Adam[T]) {
	Spans(len(w), elementCost/2, func(from, to int) {
		simd.For[T]().Adam(w[from:to], grad[from:to], mean[from:to], square[from:to], c)
	})
}

// FirstNonFinite returns the index of the first NaN or infinity in x, or −1.
func FirstNonFinite[T Float](x []T) int {
	if finite(simd.For[T]().Dot(x, x)) {
		return -1
	}
	return slices.IndexFunc(x, func(v T) bool { return !finite(v) })
}

func finite[T Float](v T) bool { return math.Abs(float64(v)) <= math.MaxFloat64 }
