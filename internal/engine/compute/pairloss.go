package compute

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
)

// A Discrepancy measures how far a Gram matrix G is from an ideal one, G*.
type Discrepancy int

// The hidden losses of Duan et al., and the sum that HSIC is made of.
const (
	Absolute     Discrepancy = iota // mean |G − G*|
	Squared                         // mean (G − G*)²
	Misalignment                    // 1 − ⟨G, G*⟩ / (‖G‖ ‖G*‖)
	Agreement                       // ⟨G, G*⟩
)

// pairSums are what a discrepancy needs to know of the two matrices.
type pairSums struct{ pairs, errors, inner, values, ideal float64 }

func (s pairSums) plus(t pairSums) pairSums {
	return pairSums{s.pairs + t.pairs, s.errors + t.errors, s.inner + t.inner, s.values + t.values, s.ideal + t.ideal}
}

// inverseNorms is 1 / (‖G‖ ‖G*‖), or 0 where a matrix of zeros has no direction to align.
func (s pairSums) inverseNorms() float64 {
	if s.values == 0 || s.ideal == 0 {
		return 0
	}
	return 1 / math.Sqrt(s.values*s.ideal)
}

// sumPairs returns the sums of some elements, without their number.
func sumPairs[T simd.Float](d Discrepancy, values, ideal []T, spare *[]T) (sums pairSums) {
	switch r := simd.For[T](); d {
	case Absolute:
		for i, v := range values {
			sums.errors += math.Abs(float64(v - ideal[i]))
		}
	case Squared:
		const run = 1024 // stays in the cache
		for from := 0; from < len(values); from += run {
			errors := simd.Resize(spare, min(run, len(values)-from))
			r.Combine(errors, 1, values[from:], -1, ideal[from:])
			sums.errors += float64(r.Dot(errors, errors))
		}
	case Agreement:
		sums.inner = float64(r.Dot(values, ideal))
	case Misalignment:
		sums.inner = float64(r.Dot(values, ideal))
		sums.values, sums.ideal = float64(r.Dot(values, values)), float64(r.Dot(ideal, ideal))
	}
	return sums
}

func (d Discrepancy) of(total pairSums) float64 {
	switch d {
	case Misalignment:
		return 1 - total.inner*total.inverseNorms()
	case Agreement:
		return total.inner
	}
	return total.errors / total.pairs
}

// pairGradient writes the gradient of some elements, given the sums of all.
func pairGradient[T simd.Float](d Discrepancy, total pairSums, dst, values, ideal []T, upstream T) {
	perPair := upstream / T(total.pairs)
	switch r := simd.For[T](); d {
	case Absolute:
		for i, v := range values {
			switch {
			case v > ideal[i]:
				dst[i] = perPair
			case v < ideal[i]:
				dst[i] = -perPair
			default:
				dst[i] = 0
			}
		}
	case Squared:
		r.Combine(dst, 2*perPair, values, -2*perPair, ideal)
	case Agreement:
		r.Affine(dst, ideal, 0, upstream, 0)
	case Misalignment:
		toIdeal := float64(upstream) * total.inverseNorms()
		toValues := toIdeal * total.inner / max(total.values, math.SmallestNonzeroFloat64)
		r.Combine(dst, T(toValues), values, T(-toIdeal), ideal)
	}
}

// MatrixLoss compares two matrices that are stored.
type MatrixLoss[T simd.Float] struct {
	Discrepancy Discrepancy
	total       pairSums
	spare       []T
}

// Forward returns the loss.
func (l *MatrixLoss[T]) Forward(values, ideal []T) T {
	l.total = sumPairs(l.Discrepancy, values, ideal, &l.spare)
	l.total.pairs = float64(len(values))
	return T(l.Discrepancy.of(l.total))
}

// Backward writes the gradient of the last forward pass's values.
func (l *MatrixLoss[T]) Backward(grad, values, ideal []T, upstream T) {
	pairGradient(l.Discrepancy, l.total, grad, values, ideal, upstream)
}

// PairLoss is the head that compares the values with those of Ideal, and stores neither.
type PairLoss[T simd.Float] struct {
	unweighted[T]
	Discrepancy Discrepancy
	Ideal       Pairs[T] // of as many rows and centres; it is never run on its own
	Offsets     []T      // optional: element (i, j) of the ideal matrix has Offsets[i] + Offsets[j] added
	Upstream    T        // the loss's own gradient, for the backward pass

	pieces int
	sums   []pairSums // for each piece of each tile
	total  pairSums
}

func (*PairLoss[T]) readsValues() bool { return true }

func (l *PairLoss[T]) start(p *Pairs[T], _ int) bool {
	l.pieces = p.pieces()
	clear(simd.Resize(&l.sums, p.tiles()*l.pieces))
	return true
}

func (l *PairLoss[T]) open(w *worker[T], t tile) {
	if w.inner == nil {
		w.inner = &worker[T]{simd: w.simd}
	}
	l.Ideal.hold(w.inner, t)
}

// ideal returns a piece of the ideal matrix.
func (l *PairLoss[T]) ideal(w *worker[T], t tile, first, count int) simd.Matrix[T] {
	args := l.Ideal.arguments(w.inner, t, first, l.Ideal.Centers.points.Band(first, count))
	ideal, _, _ := l.Ideal.apply(w.inner, args, false)
	for i := 0; i < count && l.Offsets != nil; i++ {
		row := ideal.Row(i)[:t.count]
		w.simd.Affine(row, row, 0, 1, l.Offsets[first+i])
		w.simd.Combine(row, 1, row, 1, l.Offsets[t.first:][:t.count])
	}
	ideal.ClearFrom(t.count)
	return ideal
}

// skips leaves out the pairs with an earlier tile. Both matrices are symmetric, so that tile counts them twice.
func (*PairLoss[T]) skips(t tile) int { return t.first }

func (l *PairLoss[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	l.open(w, t)
	ideal := l.ideal(w, t, first, values.Rows)
	values.ClearFrom(t.count)
	offset := func(center int) int { return min(max(center-first, 0), values.Rows) * t.width }
	own, later := offset(t.first), offset(t.first+t.count)
	once := sumPairs(l.Discrepancy, values.Data[own:later], ideal.Data[own:later], &w.head)
	twice := sumPairs(l.Discrepancy, values.Data[later:], ideal.Data[later:], &w.head)
	l.sums[t.index*l.pieces+first/pieceCenters] = once.plus(twice).plus(twice)
}

// Value returns the loss of the last forward pass. It must be called before the backward pass.
func (l *PairLoss[T]) Value() T {
	l.total = pairSums{pairs: math.Pow(float64(l.Ideal.Centers.points.Rows), 2)}
	for _, sums := range l.sums {
		l.total = l.total.plus(sums)
	}
	return T(l.Discrepancy.of(l.total))
}

func (l *PairLoss[T]) upstream(w *worker[T], t tile, first int, values, dst simd.Matrix[T]) {
	pairGradient(l.Discrepancy, l.total, dst.Data, values.Data, l.ideal(w, t, first, dst.Rows).Data, l.Upstream)
	dst.ClearFrom(t.count)
}
