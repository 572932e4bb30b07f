package linalg

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

const (
	// exactCenters is the most centres that are whitened by a full Cholesky factor.
	exactCenters = 1024
	// headCenters and groupCenters size the factor beyond that.
	headCenters, groupCenters = 320, 320
	// dampedCenters is where the groups' features start to be scaled down. Groups overlap, and each one's
	// weights take their own step, so without that the function's step would grow with their number.
	// A penalty on those weights then bears harder on the function, by the square of the scale.
	dampedCenters = 12000
)

// A Whitener maps kernel values K(x, C) to the features K(x, C)·L⁻ᵀ, where L·Lᵀ ≈ K(C, C) + ridge up to dampedCenters.
//
// For few centres L is the Cholesky factor. For many, a full factor would cost the square of their
// number for every row, so L is shaped like an arrow: a head of centres takes out what is smooth, and
// what remains is local, so each group of neighbours is factored without regard to the others.
// Either way L is invertible: the model is the same, and only its conditioning changes.
type Whitener[T simd.Float] struct {
	inverses []simd.Matrix[T] // the transposed inverses of L's diagonal blocks, the head's first
	starts   []int            // of those blocks
	links    simd.Matrix[T]   // the transpose of L's block below the head
	gemm     compute.Gemm[T]
}

// A GramFunc returns the matrix of a kernel between the rows of x and those of y.
type GramFunc func(x, y simd.Matrix[float64]) (simd.Matrix[float64], error)

// FusedGram returns the GramFunc of a fused kernel.
func FusedGram(k kernel.Kernel) GramFunc {
	return func(x, y simd.Matrix[float64]) (simd.Matrix[float64], error) { return compute.Gram(k, x, y), nil }
}

// NewWhitener factors the kernel matrix of centers, which should be in random order.
// It returns the order in which it expects them from then on. The ridge is relative to the matrix's mean diagonal.
func NewWhitener[T simd.Float](gram GramFunc, centers simd.Matrix[T], ridge float64) (*Whitener[T], []int, error) {
	order := dense.Indices(centers.Rows)
	groups := [][]int{order}
	if len(order) > exactCenters {
		groups = append([][]int{order[:headCenters]}, neighbours(centers, order[headCenters:])...)
	}
	w := &Whitener[T]{}
	head := simd.CopyAs[float64](centers.Select(groups[0]))
	w.links = simd.Dense(make([]T, head.Rows*(len(order)-head.Rows)), head.Rows, len(order)-head.Rows)

	var cholesky Cholesky[float64]
	var headInverse simd.Matrix[float64]
	at := 0
	for i, group := range groups {
		w.starts, at = append(w.starts, at), at+len(group)
		points := simd.CopyAs[float64](centers.Select(group))
		block, err := gram(points, points)
		if err != nil {
			return nil, nil, err
		}
		AddRidge(block, ridge*meanDiagonal(block))
		if i > 0 {
			between, err := gram(head, points)
			if err != nil {
				return nil, nil, err
			}
			link := compute.Product(headInverse.N(), between.N())
			cholesky.gemm.Multiply(block, -1, link.T(), link.N(), 1)
			simd.Convert(w.links.Sub(0, w.starts[i]-head.Rows, link.Rows, link.Cols), link)
		}
		if err := cholesky.FactorCopy(block, 0); err != nil {
			return nil, nil, err
		}
		if i == 0 {
			headInverse = simd.CopyAs[float64](cholesky.inverse)
		}
		block = cholesky.Whitening()
		if i > 0 && len(order) > dampedCenters {
			block.Scale(dampedCenters / float64(len(order)))
		}
		w.inverses = append(w.inverses, simd.CopyAs[T](block))
	}
	return w, order, nil
}

// neighbours sorts rows in place into groups of nearby points, by halving along the principal axis.
func neighbours[T simd.Float](points simd.Matrix[T], rows []int) [][]int {
	if len(rows) <= groupCenters {
		return [][]int{rows}
	}
	r := simd.For[T]()
	mean, axis, next, offset := make([]T, points.Cols), make([]T, points.Cols), make([]T, points.Cols), make([]T, points.Cols)
	for _, row := range rows {
		r.Combine(mean, 1, mean, 1/T(len(rows)), points.Row(row))
	}
	r.Combine(axis, 1, points.Row(rows[0]), -1, mean)
	along := make(map[int]T, len(rows))
	for range 6 {
		clear(next)
		for _, row := range rows {
			r.Combine(offset, 1, points.Row(row), -1, mean)
			along[row] = r.Dot(offset, axis)
			r.Combine(next, 1, next, along[row], offset)
		}
		if largest := max(slices.Max(next), -slices.Min(next)); largest > 0 {
			r.Combine(axis, 1/largest, next, 0, next)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(along[a], along[b]) })
	half := simd.RoundUp(len(rows)/2, 16)
	return append(neighbours(points, rows[:half]), neighbours(points, rows[half:])...)
}

// Apply writes the features of values, which it overwrites, plus shift to dst.
func (w *Whitener[T]) Apply(dst, values simd.Matrix[T], shift []T) {
	rows, head := values.Rows, w.inverses[0].Rows
	parallel.Spans(rows, head*head/2, func(from, to int) {
		timesUpper(dst.Sub(from, 0, to-from, head), values.Sub(from, 0, to-from, head), w.inverses[0])
	})
	w.gemm.Multiply(values.Sub(0, head, rows, w.links.Cols), -1, dst.Left(head).N(), w.links.N(), 1)
	const height = 96
	bands := simd.CeilDiv(rows, height)
	tasks := bands * len(w.inverses)
	parallel.Run(parallel.Threads(tasks, rows*w.links.Cols*groupCenters/2), tasks, func(_, task int) {
		group, first := task/bands, task%bands*height
		at, inverse := w.starts[group], w.inverses[group]
		out := dst.Sub(first, at, min(height, rows-first), inverse.Rows)
		if group > 0 {
			timesUpper(out, values.Sub(first, at, out.Rows, out.Cols), inverse)
		}
		simd.For[T]().Add(out, simd.Matrix[T]{Data: shift[at:], Rows: out.Rows, Cols: out.Cols})
	})
}

// timesUpper sets dst = a·upper, skipping the zeros below the diagonal.
func timesUpper[T simd.Float](dst, a, upper simd.Matrix[T]) {
	width := max(32, simd.For[T]().TileCols())
	for j := 0; j < upper.Cols; j += width {
		cols := min(width, upper.Cols-j)
		simd.For[T]().Product(dst.Sub(0, j, dst.Rows, cols), a.Left(j+cols).N(), upper.Sub(0, j, j+cols, cols), false)
	}
}

// Fold sets alpha = L⁻ᵀ·weights, so that K(x, C)·alpha equals the features times weights.
func (w *Whitener[T]) Fold(alpha, weights simd.Matrix[T]) {
	head := w.inverses[0].Rows
	for i, inverse := range w.inverses[1:] {
		at := w.starts[i+1]
		w.gemm.Multiply(alpha.Band(at, inverse.Rows), 1, inverse.N(), weights.Band(at, inverse.Rows).N(), 0)
	}
	own := simd.Dense(slices.Clone(weights.Band(0, head).Data), head, weights.Cols)
	w.gemm.Multiply(own, -1, w.links.N(), alpha.Band(head, w.links.Cols).N(), 1)
	w.gemm.Multiply(alpha.Band(0, head), 1, w.inverses[0].N(), own.N(), 0)
}

// Unfold sets weights = L⁻¹·alpha. It is Fold's transpose, and so turns a gradient in alpha into one in the weights.
func (w *Whitener[T]) Unfold(weights, alpha simd.Matrix[T]) {
	head := w.inverses[0].Rows
	w.gemm.Multiply(weights.Band(0, head), 1, w.inverses[0].T(), alpha.Band(0, head).N(), 0)
	rest := simd.Dense(slices.Clone(alpha.Data[head*alpha.Cols:]), w.links.Cols, alpha.Cols)
	w.gemm.Multiply(rest, -1, w.links.T(), weights.Band(0, head).N(), 1)
	for i, inverse := range w.inverses[1:] {
		at := w.starts[i+1]
		w.gemm.Multiply(weights.Band(at, inverse.Rows), 1, inverse.T(), rest.Band(at-head, inverse.Rows).N(), 0)
	}
}
