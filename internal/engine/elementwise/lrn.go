package elementwise

import (
	"math"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// LRN is local response normalisation: x / (Bias + Alpha·Σx²)^Beta, summed over the channels within Radius.
type LRN[T simd.Float] struct {
	Shape             Channels
	Radius            int
	Bias, Alpha, Beta float64

	bases, gains, terms []T
}

// windowSums sets each channel of one image in dst to the sum of its neighbours in src.
func (l *LRN[T]) windowSums(dst, src []T) {
	s := l.Shape
	out, in := simd.Dense(dst, s.Channels, s.Positions), simd.Dense(src, s.Channels, s.Positions)
	clear(dst)
	for c := range s.Channels {
		for near := max(0, c-l.Radius); near <= min(s.Channels-1, c+l.Radius); near++ {
			simd.Accumulate(out.Row(c), in.Row(near))
		}
	}
}

func (l *LRN[T]) eachImage(visit func(from, to int)) {
	size := l.Shape.Channels * l.Shape.Positions
	parallel.Spans(l.Shape.Count, 16*size*parallel.ElementCost, func(from, to int) {
		for image := from; image < to; image++ {
			visit(image*size, (image+1)*size)
		}
	})
}

// wholeRows reports whether every window is a whole row of a matrix, whose values then share one gain.
func (l *LRN[T]) wholeRows() bool { return l.Shape.Positions == 1 && l.Radius >= l.Shape.Channels-1 }

func (l *LRN[T]) forwardRows(dst, x []T) {
	r, width := simd.For[T](), l.Shape.Channels
	bases, gains := simd.Resize(&l.bases, l.Shape.Count), simd.Resize(&l.gains, l.Shape.Count)
	for i := range l.Shape.Count {
		row := x[i*width:][:width]
		base := l.Bias + l.Alpha*float64(r.Dot(row, row))
		bases[i], gains[i] = T(base), T(math.Pow(base, -l.Beta))
		r.Combine(dst[i*width:][:width], gains[i], row, 0, row)
	}
}

func (l *LRN[T]) backwardRows(grad, x, upstream []T) {
	r, width := simd.For[T](), l.Shape.Channels
	for i := range l.Shape.Count {
		row, up := x[i*width:][:width], upstream[i*width:][:width]
		r.Combine(grad[i*width:][:width], l.gains[i], up, -T(2*l.Alpha*l.Beta)*r.Dot(up, row)*l.gains[i]/l.bases[i], row)
	}
}

// Forward normalises x.
func (l *LRN[T]) Forward(dst, x []T) {
	if l.wholeRows() {
		l.forwardRows(dst, x)
		return
	}
	bases, gains := simd.Resize(&l.bases, len(x)), simd.Resize(&l.gains, len(x))
	l.eachImage(func(from, to int) {
		simd.Multiply(dst[from:to], x[from:to], x[from:to])
		l.windowSums(bases[from:to], dst[from:to])
		for i := from; i < to; i++ {
			base := l.Bias + l.Alpha*float64(bases[i])
			bases[i], gains[i] = T(base), T(math.Exp(-l.Beta*math.Log(base)))
			dst[i] = x[i] * gains[i]
		}
	})
}

// Backward writes the gradient of the last forward pass.
func (l *LRN[T]) Backward(grad, x, upstream []T) {
	if l.wholeRows() {
		l.backwardRows(grad, x, upstream)
		return
	}
	terms := simd.Resize(&l.terms, len(x))
	l.eachImage(func(from, to int) {
		for i := from; i < to; i++ {
			terms[i] = upstream[i] * x[i] * l.gains[i] / l.bases[i]
		}
		l.windowSums(grad[from:to], terms[from:to])
		for i := from; i < to; i++ {
			grad[i] = upstream[i]*l.gains[i] - T(2*l.Alpha*l.Beta)*x[i]*grad[i]
		}
	})
}
