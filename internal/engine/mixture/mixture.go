// Package mixture measures how far a row lies from a sample, by a mixture of Gaussians on its principal components.
package mixture

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// A Mixture gives a row's squared Mahalanobis distance to the nearest of its Gaussians. With u = (x − Origin) ⊙ Gain and
// z = u·Axes, that is the least squared norm of a Gaussian's part of z·Whitening + Shifts, plus Residual·(‖u‖² − ‖z‖²).
// Its JSON names are the format.
type Mixture struct {
	// Unit says that x is first brought to length 1.
	Unit     bool    `json:"unit,omitempty"`
	Residual float64 `json:"residual"`
	// Marks is 1 on the features of so many one-hot columns. Having no category in one adds [Unseen] to the distance.
	// Its zeros lie near the mean, so the Gaussians would make nothing of them.
	Marked int           `json:"marked,omitempty"`
	Marks  *tensor.Dense `json:"-"`

	Origin, Gain *tensor.Dense `json:"-"` // (features)
	// Spread is the deviation of each element of u in the sample, once that is clipped to ±1.
	Spread    *tensor.Dense `json:"-"`
	Axes      *tensor.Dense `json:"-"` // (features, rank), orthonormal
	Whitening *tensor.Dense `json:"-"` // (rank, Gaussians·rank)
	Shifts    *tensor.Dense `json:"-"` // (Gaussians·rank)
}

// LeastSquare is added to a row's squared length, so that one of zeros can be scaled.
const LeastSquare = 1e-30

// Unseen is the distance of a new category, far beyond that of any ordinary row.
const Unseen = 1e4

// Tensors returns where the mixture keeps each of them.
func (m *Mixture) Tensors() map[string]**tensor.Dense {
	return map[string]**tensor.Dense{
		"marks": &m.Marks, "origin": &m.Origin, "gain": &m.Gain, "spread": &m.Spread, "axes": &m.Axes, "whitening": &m.Whitening, "shifts": &m.Shifts,
	}
}

// Fits reports whether the mixture is whole, and takes rows of this many features in this precision.
func (m *Mixture) Fits(features int, dt tensor.Dtype) bool {
	for _, t := range m.Tensors() {
		if *t == nil || (*t).Dtype() != dt || (*t).Dims() == 0 || len((*t).Raw) == 0 || dense.FirstNonFinite(*t) >= 0 {
			return false
		}
	}
	rank, width := dense.RowSize(m.Axes), m.Shifts.Size()
	return m.Marks.Size() == features && m.Origin.Size() == features && m.Gain.Size() == features && m.Spread.Size() == features && dense.Len(m.Axes) == features &&
		dense.Len(m.Whitening) == rank && dense.RowSize(m.Whitening) == width && width%rank == 0 && m.Residual >= 0
}

// Cost returns the time of one row, in multiply-adds.
func Cost(features, rank, gaussians int) int {
	const perRow, perValue = 4000, 32
	return perRow + (features+gaussians*rank)*(rank+perValue)
}

// A Meter keeps the buffers for measuring rows against one mixture, and so serves one goroutine.
// Its matrices are padded with zeros to whole vectors, without which a product is many times slower.
type Meter[T simd.Float] struct {
	*Mixture
	rank, gaussians         int
	axes, whitening, shifts simd.Matrix[T]
	owners                  simd.Matrix[T] // marks each whitened value's Gaussian, so that one product adds up all their squares
	threads                 []struct{ u, z, whitened, squares []T }
}

// NewMeter takes a mixture of T's precision.
func NewMeter[T simd.Float](m *Mixture) *Meter[T] {
	rank, width := dense.RowSize(m.Axes), m.Shifts.Size()
	owners := simd.Zeros[T](width, width/rank)
	for i := range width {
		owners.Row(i)[i/rank] = 1
	}
	return &Meter[T]{
		Mixture: m, rank: rank, gaussians: width / rank, owners: padded(owners),
		axes: padded(dense.Matrix[T](m.Axes)), whitening: padded(dense.Matrix[T](m.Whitening)), shifts: padded(simd.Dense(dense.Floats[T](m.Shifts), 1, width)),
	}
}

func padded[T simd.Float](m simd.Matrix[T]) simd.Matrix[T] {
	if m.Cols%simd.For[T]().Lanes() == 0 {
		return m
	}
	wider := simd.Zeros[T](m.Rows, simd.RoundUp(m.Cols, simd.For[T]().Lanes()))
	simd.For[T]().Copy(wider.Left(m.Cols), m)
	return wider
}

// Distances writes that of each row of x. One that overflows becomes the largest float32.
func (m *Meter[T]) Distances(out []T, x simd.Matrix[T]) {
	const tile = 48 // rows, which stay in the cache from step to step
	r, tiles := simd.For[T](), simd.CeilDiv(x.Rows, tile)
	threads := parallel.Threads(tiles, x.Rows*Cost(x.Cols, m.rank, m.gaussians))
	if len(m.threads) < threads {
		simd.Resize(&m.threads, threads)
	}
	parallel.Run(threads, tiles, func(thread, t int) {
		own, count := &m.threads[thread], min(tile, x.Rows-t*tile)
		u, z := simd.Reuse(&own.u, count, simd.RoundUp(x.Cols, r.Lanes())), simd.Reuse(&own.z, count, m.axes.Cols)
		whitened, squares := simd.Reuse(&own.whitened, count, m.whitening.Cols), simd.Reuse(&own.squares, count, m.owners.Cols)
		scale(u.Left(x.Cols), m.Mixture, x.Band(t*tile, count))
		r.Product(z, u.Left(x.Cols).N(), m.axes, false)
		r.Copy(whitened, simd.Matrix[T]{Data: m.shifts.Data, Rows: count, Cols: whitened.Cols})
		r.Product(whitened, z.Left(m.rank).N(), m.whitening, true)
		r.Multiply(whitened.Data, whitened.Data, whitened.Data)
		r.Product(squares, whitened.Left(m.owners.Rows).N(), m.owners, false)
		for i := range count {
			distance := slices.Min(squares.Row(i)[:m.gaussians])
			if m.rank < x.Cols {
				distance += T(m.Residual) * max(0, r.Dot(u.Row(i), u.Row(i))-r.Dot(z.Row(i), z.Row(i)))
			}
			if m.Marked > 0 { // an estimate that fills a gap need not add up to exactly 1
				distance += 2 * Unseen * max(0, T(m.Marked)-0.5-r.Dot(x.Row(t*tile+i), dense.Floats[T](m.Marks)))
			}
			if out[t*tile+i] = math.MaxFloat32; distance < math.MaxFloat32 {
				out[t*tile+i] = distance
			}
		}
	})
}

// AddMoments adds up each feature of u, clipped to ±1, and its square, for the rows of x.
func (m *Mixture) AddMoments(sums, squares []float64, x *tensor.Dense) {
	origin, gain := dense.Float64s(m.Origin), dense.Float64s(m.Gain)
	for row := range slices.Chunk(dense.Float64s(x), len(origin)) {
		for j, value := range row {
			u := min(max((value-origin[j])*gain[j], -1), 1)
			sums[j], squares[j] = sums[j]+u, squares[j]+u*u
		}
	}
}

// scale writes u for each row of x.
func scale[T simd.Float](u simd.Matrix[T], m *Mixture, x simd.Matrix[T]) {
	r, origin, gain := simd.For[T](), dense.Floats[T](m.Origin), dense.Floats[T](m.Gain)
	for i := range x.Rows {
		r.Combine(u.Row(i), inverseLength(m, x.Row(i)), x.Row(i), -1, origin)
		r.Multiply(u.Row(i), u.Row(i), gain)
	}
}

func inverseLength[T simd.Float](m *Mixture, row []T) T {
	if !m.Unit {
		return 1
	}
	return T(1 / math.Sqrt(float64(simd.For[T]().Dot(row, row))+LeastSquare))
}
