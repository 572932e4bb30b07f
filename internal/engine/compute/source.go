package compute

import "github.com/mercer/mercer/internal/engine/simd"

// A tile is a run of a source's rows.
type tile struct {
	index, first, count int
	width               int // count, rounded up to whole vectors
}

// A Source supplies the rows of a [Pairs], a tile at a time.
type Source[T simd.Float] interface {
	// cut returns the number of rows, and how they are cut: into blocks that one thread
	// takes whole, and each block into tiles of about want rows.
	cut(want int) (rows, block, tile int)
	// fold returns the folding that suits the rows.
	fold() folding
	// load fills the tile's columns of w.columns, less the origin if there is one. With an origin it
	// fills w.norms too. It reports whether w.rows, the transpose, was filled on the way.
	load(w *worker[T], t tile, f folding, origin []T) (transposed bool)
	// unload moves the gradient of a tile's columns to its place in grad, which is laid out as the source is.
	unload(w *worker[T], t tile, f folding, columns simd.Matrix[T], grad []T)
}

// Rows is a source whose rows are those of a matrix.
type Rows[T simd.Float] struct{ simd.Matrix[T] }

func (s *Rows[T]) cut(want int) (rows, block, tile int) {
	const fewTiles, leastRows = 8, 128
	tiles := simd.CeilDiv(s.Rows, min(want, max(leastRows, s.Rows/fewTiles)))
	if s.Rows >= 64 {
		tiles = simd.RoundUp(tiles, 2)
	}
	tile = min(s.Rows, simd.RoundUp(simd.CeilDiv(s.Rows, tiles), 16))
	return s.Rows, tile, tile
}

func (*Rows[T]) fold() folding { return folding{} }

func (s *Rows[T]) load(w *worker[T], t tile, _ folding, origin []T) bool {
	rows := s.Band(t.first, t.count)
	if origin != nil {
		centre(w.simd, w.rows, rows, origin, w.norms)
		rows = w.rows.Left(s.Cols)
	}
	w.simd.Transpose(w.columns.Sub(0, 0, s.Cols, t.count), rows)
	return origin != nil
}

func (s *Rows[T]) unload(w *worker[T], t tile, _ folding, columns simd.Matrix[T], grad []T) {
	w.simd.Transpose(simd.Dense(grad, s.Rows, s.Cols).Band(t.first, t.count), columns)
}
