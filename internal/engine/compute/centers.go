package compute

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Centers is one side of a [Pairs], ready for the product. Once set it is only read, so goroutines may share it.
type Centers[T simd.Float] struct {
	points simd.Matrix[T] // a centre to a row: less the origin, and followed by its phase if it has one
	dims   int            // a centre's length, without the phase
	origin []T            // nil unless the map is radial
	norms  []T
	buffer []T
}

// Set prepares the rows of points for m. A phase, if there is one, is added to each centre's inner products.
func (c *Centers[T]) Set(m Map[T], points simd.Factor[T], phase []T) {
	c.SetAround(m, points, phase, points.Matrix)
}

// SetAround is Set with distances measured about an origin among some other points.
func (c *Centers[T]) SetAround(m Map[T], points simd.Factor[T], phase []T, others simd.Matrix[T]) {
	r := simd.For[T]()
	count, dims := points.Extent()
	c.dims = dims
	if !m.radial && !points.Transposed && phase == nil {
		c.points = points.Matrix
		return
	}
	c.points = simd.Reuse(&c.buffer, count, dims+min(1, len(phase)))
	if m.radial {
		ChooseOrigin(simd.Resize(&c.origin, dims), others)
		simd.Resize(&c.norms, count)
	}
	parallel.Spans(count, 16*dims, func(from, to int) {
		if m.radial {
			centre(r, c.points.Band(from, to-from), points.Band(from, to-from), c.origin, c.norms[from:to])
			return
		}
		c.points.Sub(from, 0, to-from, dims).Assign(r, points.Part(from, 0, to-from, dims))
		for i := from; i < to && phase != nil; i++ {
			c.points.Row(i)[dims] = phase[i]
		}
	})
}

// ChooseOrigin picks a point among the data, because ‖x‖² + ‖y‖² − 2x·y cancels badly far from zero.
// Unlike a mean, the median of a few rows ignores outliers, and subtracts exactly from whole numbers.
func ChooseOrigin[T simd.Float](origin []T, points simd.Matrix[T]) {
	var all [9]T
	sample := all[:min(len(all), points.Rows)]
	for j := range origin {
		for i := range sample {
			sample[i] = points.Data[i*points.Rows/len(sample)*points.Stride+j]
		}
		slices.Sort(sample)
		if origin[j] = sample[len(sample)/2]; !simd.Finite(origin[j]) {
			origin[j] = 0 // a NaN must spoil only its own row
		}
	}
}

// centre subtracts the origin from each row, and stores the squared norms of the results.
// Both sides of a Gram matrix pass through here, which is what makes K(x, x) exactly symmetric.
func centre[T simd.Float](r simd.Routines[T], dst, src simd.Matrix[T], origin, norms []T) {
	clear(norms[:src.Rows])
	r.Center(dst, src, origin, norms)
}
