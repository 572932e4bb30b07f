package compute

import (
	"math"

	"github.com/mercer/mercer/internal/simd"
)

// A Discrepancy measures how far a Gram matrix G is from an ideal one, G*.
type Discrepancy int

// The hidden losses of Duan et al.
const (
	Absolute     Discrepancy = iota // mean |G − G*|
	Squared                         // mean (G − G*)²
	Misalignment                    // 1 − ⟨G, G*⟩ / (‖G‖ ‖G*‖)
)

// PairLoss is the head that compares the values with those of Ideal, and stores neither.
type PairLoss[T Float] struct {
	unweighted[T]
	Discrepancy Discrepancy
	Ideal       Pairs[T] // of as many rows and centres; it is never run on its own
	Upstream    T        // the loss's own gradient, for the backward pass

	tiles []pairSums
	total pairSums
}

type pairSums struct{ errors, inner, values, ideal float64 }

func (*PairLoss[T]) readsValues() bool { return true }

func (l *PairLoss[T]) start(tiles int) bool {
	clear(resize(&l.tiles, tiles))
	return false
}

func (l *PairLoss[T]) pairs() float64 { return math.Pow(float64(l.Ideal.Centers.points.Rows), 2) }

func (l *PairLoss[T]) open(w *worker[T], t tile) {
	if w.inner == nil {
		w.inner = &worker[T]{simd: w.simd}
	}
	l.Ideal.load(w.inner, t, false)
}

// ideal returns a piece of the ideal matrix.
func (l *PairLoss[T]) ideal(w *worker[T], t tile, first, count int) simd.Matrix[T] {
	args := l.Ideal.arguments(w.inner, t, first, l.Ideal.Centers.points.Band(first, count))
	ideal, _, _ := l.Ideal.apply(w.inner, args, false)
	clearFrom(ideal, t.count)
	return ideal
}

func (l *PairLoss[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	if first == 0 {
		l.open(w, t)
	}
	r, sums, ideal := w.simd, &l.tiles[t.index], l.ideal(w, t, first, values.Rows)
	clearFrom(values, t.count)
	switch l.Discrepancy {
	case Absolute:
		for i, v := range values.Data {
			sums.errors += math.Abs(float64(v - ideal.Data[i]))
		}
	case Squared:
		r.Combine(ideal.Data, 1, values.Data, -1, ideal.Data)
		sums.errors += float64(r.Dot(ideal.Data, ideal.Data))
	case Misalignment:
		sums.inner += float64(r.Dot(values.Data, ideal.Data))
		sums.values += float64(r.Dot(values.Data, values.Data))
		sums.ideal += float64(r.Dot(ideal.Data, ideal.Data))
	}
}

// Value returns the loss of the last forward pass. It must be called before the backward pass.
func (l *PairLoss[T]) Value() T {
	l.total = pairSums{}
	for _, s := range l.tiles {
		l.total = pairSums{l.total.errors + s.errors, l.total.inner + s.inner, l.total.values + s.values, l.total.ideal + s.ideal}
	}
	if l.Discrepancy == Misalignment {
		return T(1 - l.total.inner*l.inverseNorms())
	}
	return T(l.total.errors / l.pairs())
}

// inverseNorms is 1 / (‖G‖ ‖G*‖), or 0 where a matrix of zeros has no direction to align.
func (l *PairLoss[T]) inverseNorms() float64 {
	if l.total.values == 0 || l.total.ideal == 0 {
		return 0
	}
	return 1 / math.Sqrt(l.total.values*l.total.ideal)
}

func (l *PairLoss[T]) upstream(w *worker[T], t tile, first int, values, dst simd.Matrix[T]) {
	ideal := l.ideal(w, t, first, dst.Rows).Data
	perPair := l.Upstream / T(l.pairs())
	switch l.Discrepancy {
	case Absolute:
		for i, v := range values.Data {
			switch {
			case v > ideal[i]:
				dst.Data[i] = perPair
			case v < ideal[i]:
				dst.Data[i] = -perPair
			default:
				dst.Data[i] = 0
			}
		}
	case Squared:
		w.simd.Combine(dst.Data, 2*perPair, values.Data, -2*perPair, ideal)
	case Misalignment:
		toIdeal := float64(l.Upstream) * l.inverseNorms()
		toValues := toIdeal * l.total.inner / max(l.total.values, math.SmallestNonzeroFloat64)
		w.simd.Combine(dst.Data, T(toValues), values.Data, T(-toIdeal), ideal)
	}
	clearFrom(dst, t.count)
}
