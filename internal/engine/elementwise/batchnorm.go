package elementwise

import (
	"math"
	"sync"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// BatchNorm brings each channel to mean 0 and variance 1, and then perhaps scales and shifts it.
type BatchNorm[T simd.Float] struct {
	Shape          Channels
	Mean, Variance []T     // running estimates: updated in training, used otherwise
	Momentum       T       // the share of each batch in those
	Epsilon        float64 // is added to a variance before its root is taken

	trained            bool
	shift, scale, ones []T
	scratch            sync.Pool
}

// NormEpsilon is the Epsilon of a layer. The model file's format fixes it.
const NormEpsilon = 1e-5

// eachChannel visits the whole batch of one channel at a time, which then stays in the cache for all its passes.
// visit gets the channel of a and of b, if that is given, and what it leaves in the first goes to dst, if that is given.
func (n *BatchNorm[T]) eachChannel(dst, a, b []T, visit func(c int, a, b []T)) {
	r, s := simd.For[T](), n.Shape
	size, together := s.Count*s.Positions, 1
	if s.Positions == 1 {
		together = 16 // columns of a matrix, which are transposed
	}
	view := func(all []T, first, count int) simd.Factor[T] {
		columns := simd.Dense(all, s.Count, s.Channels*s.Positions).Sub(0, first*s.Positions, s.Count, count*s.Positions)
		return simd.Factor[T]{Matrix: columns, Transposed: s.Positions == 1}
	}
	parallel.Spans(simd.CeilDiv(s.Channels, together), together*size*2*parallel.ElementCost, func(from, to int) {
		buffer, _ := n.scratch.Get().(*[]T)
		if buffer == nil {
			buffer = new(make([]T, 2*together*size))
		}
		defer n.scratch.Put(buffer)
		for first := from * together; first < min(s.Channels, to*together); first += together {
			count := min(together, s.Channels-first)
			rows, cols := view(a, first, count).Extent()
			ownA, ownB := simd.Dense(*buffer, rows, cols), simd.Dense((*buffer)[together*size:], rows, cols)
			ownA.Assign(r, view(a, first, count))
			if b != nil {
				ownB.Assign(r, view(b, first, count))
			}
			for i := range count {
				visit(first+i, ownA.Data[i*size:][:size], ownB.Data[i*size:][:size])
			}
			if dst != nil {
				to := view(dst, first, count)
				to.Assign(r, simd.Factor[T]{Matrix: ownA, Transposed: to.Transposed})
			}
		}
	})
}

func elementOr[T simd.Float](values []T, i int, absent T) T {
	if values == nil {
		return absent
	}
	return values[i]
}

func (n *BatchNorm[T]) inverseDeviation(variance T) T {
	return T(1 / math.Sqrt(float64(variance)+n.Epsilon))
}

// Forward normalises x. gain and bias may be nil.
func (n *BatchNorm[T]) Forward(dst, x, gain, bias []T, training bool) {
	r, shift, scale := simd.For[T](), simd.Resize(&n.shift, n.Shape.Channels), simd.Resize(&n.scale, n.Shape.Channels)
	if n.trained = training; !training {
		copy(shift, n.Mean)
		gained := make([]T, len(scale))
		for c, variance := range n.Variance {
			scale[c] = n.inverseDeviation(variance)
			gained[c] = scale[c] * elementOr(gain, c, 1)
		}
		Affine(dst, x, shift, gained, bias, n.Shape)
		return
	}
	ones := simd.Ones(&n.ones, n.Shape.Count*n.Shape.Positions)
	n.eachChannel(dst, x, nil, func(c int, values, _ []T) {
		count := T(len(values))
		shift[c] = r.Dot(values, ones) / count
		r.Affine(values, values, shift[c], 1, 0)
		squares := r.Dot(values, values)
		scale[c] = n.inverseDeviation(squares / count)
		r.Affine(values, values, 0, scale[c]*elementOr(gain, c, 1), elementOr(bias, c, 0))
		n.Mean[c] += n.Momentum * (shift[c] - n.Mean[c])
		n.Variance[c] += n.Momentum * (squares/max(1, count-1) - n.Variance[c])
	})
}

// Backward writes those gradients of the last forward pass that are not nil.
// In training, with y normalised and g upstream, that of x is gain·scale·(g − mean g − y·mean(g·y)).
func (n *BatchNorm[T]) Backward(xGrad, gainGrad, biasGrad, x, gain, upstream []T) {
	r := simd.For[T]()
	ones := simd.Ones(&n.ones, n.Shape.Count*n.Shape.Positions)
	n.eachChannel(xGrad, upstream, x, func(c int, g, y []T) {
		r.Affine(y, y, n.shift[c], n.scale[c], 0)
		sum, slope, count := r.Dot(g, ones), r.Dot(g, y), T(len(g))
		if gainGrad != nil {
			gainGrad[c] = slope
		}
		if biasGrad != nil {
			biasGrad[c] = sum
		}
		var mean T
		if n.trained {
			mean = sum / count
			r.Combine(g, 1, g, -slope/count, y)
		}
		r.Affine(g, g, mean, n.scale[c]*elementOr(gain, c, 1), 0)
	})
}
