package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

const (
	// broadDims is the length of row from which a tile, a piece and their gradients no longer fit in the cache together.
	broadDims = 256
	// sectionRows is about how many broad rows share one pass over the centres' gradients.
	sectionRows = 512
)

// broadRows is what a [Pairs] keeps for long rows of a matrix. Its backward pass then takes a section
// of the rows at a time: it stores their W whole, and takes each gradient as one large product.
type broadRows[T simd.Float] struct {
	rows             *Rows[T] // nil unless they are broad
	gemm             Gemm[T]
	weights, centred []T
}

// broadSource returns the source if its rows are broad. Those that meet a phase never count as such.
func (p *Pairs[T]) broadSource() *Rows[T] {
	if rows, ok := p.Source.(*Rows[T]); ok && rows.Cols >= broadDims && rows.Cols == p.Centers.points.Cols {
		return rows
	}
	return nil
}

func (p *Pairs[T]) loadBroad(w *worker[T], t tile) {
	rows := p.broad.rows.Band(t.first, t.count)
	clear(simd.Resize(&w.norms, t.width))
	if origin := p.Centers.origin; origin != nil {
		w.rows = simd.Reuse(&w.rowsBuffer, rows.Rows, rows.Cols)
		centre(w.simd, w.rows, rows, origin, w.norms)
		rows = w.rows
	}
	w.packed.pack(rows.T())
}

// multiplyInto writes a plain product of broad rows straight to its place, if that has the pieces' layout.
func (p *Pairs[T]) multiplyInto(out *Planes[T]) (done bool) {
	if p.Map.Apply != nil || p.broad.rows == nil || out.Positions == 1 {
		return false
	}
	p.broad.gemm.Multiply(simd.Dense(out.Data, out.Channels, p.rows), 1, p.Centers.points.N(), p.broad.rows.T(), 0)
	return true
}

func (p *Pairs[T]) backwardBroad(h Head[T], g Grads[T]) {
	points, tiles := p.Centers.points, min(p.tiles(), max(1, sectionRows/p.tileRows))
	h.startBackward(tiles)
	p.centerSums.Reset(tiles, points.Rows, 1)
	p.centerSums.Clear()
	for from := 0; from < p.tiles(); from += tiles {
		weights := p.weighSection(h, from, min(p.tiles(), from+tiles), g.Rows != nil || g.Centers.Data != nil)
		p.multiplySection(g, from*p.tileRows, weights)
	}
	if p.Map.radial && g.Centers.Data != nil {
		lessMultiples(g.Centers.Matrix, p.centerSums.Total(0, points.Rows).Data, points)
	}
	h.finishBackward()
}

// weighSection returns the W of some tiles, with centres down and rows across. It leaves W's sums for each row in p.rowGrads.
func (p *Pairs[T]) weighSection(h Head[T], fromTile, toTile int, sloped bool) (weights simd.Matrix[T]) {
	centers, start := p.Centers.points.Rows, fromTile*p.tileRows
	rows, tiles := min(p.rows, toTile*p.tileRows)-start, toTile-fromTile
	if sloped {
		weights = simd.Reuse(&p.broad.weights, centers, skewed[T](rows)).Left(rows)
	}
	shards := min(p.pieces(), simd.CeilDiv(2*parallel.Many, tiles))
	p.rowGrads.Reset(shards, rows, 1)
	p.run(tiles*shards, p.work(h)/p.rows*rows, func(w *worker[T], task int) {
		w.shard = task / shards
		from, to := parallel.Share(p.pieces(), task%shards, shards)
		p.eachTile(w, fromTile+w.shard, fromTile+w.shard+1, func(t tile) {
			if p.recomputes(h) {
				p.hold(w, t)
			}
			h.open(w, t)
			clear(simd.Resize(&w.columnSums, t.width))
			p.eachPiece(from, to, func(first int, centers simd.Matrix[T]) {
				piece := p.weigh(w, h, t, first, centers, sloped, fromTile > 0)
				if sloped {
					w.simd.Copy(weights.Sub(first, t.first-start, piece.Rows, t.count), piece.Left(t.count))
					sums := p.centerSums.Shard(w.shard).Band(first, piece.Rows).Data
					w.simd.Combine(sums, 1, sums, 1, w.rowSums)
				}
			})
			copy(p.rowGrads.Shard(task%shards).Band(t.first-start, t.count).Data, w.columnSums)
		})
	})
	return weights
}

// multiplySection takes the gradients of the section that starts at a row, as [Pairs.backwardTile] does those of a tile.
func (p *Pairs[T]) multiplySection(g Grads[T], start int, weights simd.Matrix[T]) {
	if weights.Data == nil {
		return
	}
	rows := p.broad.rows.Band(start, weights.Cols)
	if p.Map.radial {
		raw, centred := rows, simd.Reuse(&p.broad.centred, rows.Rows, rows.Cols)
		parallel.Each(rows.Rows, 16*rows.Cols, func(i int) { simd.For[T]().Combine(centred.Row(i), 1, raw.Row(i), -1, p.Centers.origin) })
		rows = centred
	}
	if g.Centers.Data != nil {
		p.broad.gemm.Multiply(g.Centers.Matrix, 1, weights.N(), rows.N(), T(min(start, 1)))
	}
	if g.Rows == nil {
		return
	}
	grads := simd.Dense(g.Rows, p.rows, rows.Cols).Band(start, rows.Rows)
	p.broad.gemm.Multiply(grads, 1, weights.T(), p.Centers.points.N(), 0)
	if p.Map.radial {
		lessMultiples(grads, p.rowGrads.Total(0, rows.Rows).Data, rows)
	}
}

// lessMultiples subtracts from each row of dst a multiple of the same row of points.
func lessMultiples[T simd.Float](dst simd.Matrix[T], multiples []T, points simd.Matrix[T]) {
	parallel.Each(dst.Rows, 16*dst.Cols, func(i int) { simd.For[T]().Combine(dst.Row(i), 1, dst.Row(i), -multiples[i], points.Row(i)) })
}
