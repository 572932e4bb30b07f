package simd

import (
	"math"
	"slices"
)

// CeilDiv returns n / by, rounded up.
func CeilDiv(n, by int) int { return (n + by - 1) / by }

// RoundUp returns the least multiple of to that is at least n.
func RoundUp(n, to int) int { return CeilDiv(n, to) * to }

// Resize makes *buffer n long, allocating only to grow. The contents are unspecified.
func Resize[E any](buffer *[]E, n int) []E {
	if cap(*buffer) < n {
		*buffer = make([]E, n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// Ones returns n ones, from a buffer that holds nothing else.
func Ones[T Float](buffer *[]T, n int) []T {
	for len(*buffer) < n {
		*buffer = append(*buffer, 1)
	}
	return (*buffer)[:n]
}

// Multiply sets dst = a ⊙ b.
func Multiply[T Float](dst, a, b []T) { For[T]().Multiply(dst, a, b) }

// Accumulate adds src to dst.
func Accumulate[T Float](dst, src []T) { For[T]().Combine(dst, 1, dst, 1, src) }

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

// FirstNonFinite returns the index of the first NaN or infinity in x, or −1.
func FirstNonFinite[T Float](x []T) int {
	if Finite(For[T]().Dot(x, x)) {
		return -1
	}
	return slices.IndexFunc(x, func(v T) bool { return !Finite(v) })
}

// Finite reports whether v is neither NaN nor infinite.
func Finite[T Float](v T) bool { return math.Abs(float64(v)) <= math.MaxFloat64 }
