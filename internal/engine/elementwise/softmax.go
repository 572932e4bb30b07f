package elementwise

import (
	"math"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Softmax normalises the exponentials of the channels at each position of each row. With Log it takes their logarithms.
type Softmax[T simd.Float] struct {
	Shape Channels
	Log   bool

	shares []T
}

// each visits every set of channels, whose elements run from first to end at intervals of Positions.
func (s *Softmax[T]) each(visit func(first, end int)) {
	size := s.Shape.Channels * s.Shape.Positions
	parallel.Spans(s.Shape.Count*s.Shape.Positions, 8*s.Shape.Channels*parallel.ElementCost, func(from, to int) {
		for i := from; i < to; i++ {
			row := i / s.Shape.Positions * size
			visit(row+i%s.Shape.Positions, row+size)
		}
	})
}

// Forward normalises x.
func (s *Softmax[T]) Forward(dst, x []T) {
	shares, step := simd.Resize(&s.shares, len(x)), s.Shape.Positions
	s.each(func(first, end int) {
		top, total := x[first], 0.0
		for i := first; i < end; i += step {
			top = max(top, x[i])
		}
		for i := first; i < end; i += step {
			power := math.Exp(float64(x[i] - top))
			shares[i], total = T(power), total+power
		}
		scale, logTotal := T(1/total), T(math.Log(total))
		for i := first; i < end; i += step {
			shares[i] *= scale
			if dst[i] = shares[i]; s.Log {
				dst[i] = x[i] - top - logTotal
			}
		}
	})
}

// Backward writes the gradient of the last forward pass.
func (s *Softmax[T]) Backward(grad, upstream []T) {
	const vanishing = 0x1p-60 // a share that is dropped before its products can become denormals
	step := s.Shape.Positions
	s.each(func(first, end int) {
		var total T
		for i := first; i < end; i += step {
			if grad[i] = upstream[i]; !s.Log {
				grad[i] *= s.shares[i]
			}
			total += grad[i]
		}
		for i := first; i < end; i += step {
			grad[i] -= choose(s.shares[i] < vanishing, 0, s.shares[i]) * total
		}
	})
}
