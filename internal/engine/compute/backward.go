package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Grads says where the gradients of a [Pairs] go. Those left empty are not computed.
type Grads[T simd.Float] struct {
	Rows    []T // laid out as the source is
	Centers simd.Factor[T]
	Phase   []T
}

// grid cuts the backward pass into tasks. A further shard of rows costs a copy of the centres' gradients,
// and a further shard of centres a pass over the rows: it takes the cheaper. The cut may not depend on the
// number of threads, so past enough tasks for a large machine it goes on only while a machine of few cores would not notice.
func (p *Pairs[T]) grid(h Head[T]) (rowShards, centerShards int) {
	const fewTasks, mostTasks = parallel.Many, 2 * parallel.Many
	const negligible = 4096 // multiply-adds of work for each element that the shards copy
	points := p.Centers.points
	rowShards, centerShards = 1, 1
	for tasks := 2; tasks <= min(mostTasks, p.work(h)/parallel.Grain); tasks *= 2 {
		byRows, byCenters := rowShards*points.Rows*(points.Cols+h.cost()), 2*centerShards*p.rows*points.Cols
		affordable := func(copies int) bool { return tasks <= fewTasks || copies*negligible <= p.work(h) }
		moreRows := 2*rowShards <= p.blocks() && affordable(byRows)
		moreCenters := 2*centerShards <= p.pieces() && affordable(byCenters)
		switch {
		case moreRows && (byRows < byCenters || !moreCenters):
			rowShards *= 2
		case moreCenters:
			centerShards *= 2
		}
	}
	return rowShards, centerShards
}

// Backward computes the gradients of the last forward pass, for the upstream gradient that h supplies.
func (p *Pairs[T]) Backward(h Head[T], g Grads[T]) {
	p.broad.rows = p.broadSource()
	if p.broad.rows != nil {
		p.backwardBroad(h, g)
		return
	}
	points := p.Centers.points
	forRows, forCenters := g.Rows != nil, g.Centers.Data != nil || g.Phase != nil
	rowShards, centerShards := p.grid(h)
	h.startBackward(rowShards)
	if forCenters {
		p.centerGrads.Reset(rowShards, points.Rows, simd.RoundUp(points.Cols, simd.For[T]().Lanes()))
		p.centerSums.Reset(rowShards, points.Rows, 1)
		p.centerSums.Clear()
		simd.Resize(&p.unsorted, len(p.sorted))
	}
	p.rowGrads.Reset(centerShards-1, len(g.Rows), 1)
	p.run(rowShards*centerShards, 2*p.work(h), func(w *worker[T], task int) {
		w.shard = task / centerShards
		fromBlock, toBlock := parallel.Share(p.blocks(), w.shard, rowShards)
		from, to := parallel.Share(p.pieces(), task%centerShards, centerShards)
		rowGrad := g.Rows
		if forRows && task%centerShards > 0 {
			rowGrad = p.rowGrads.Shard(task%centerShards - 1).Data
		}
		p.eachTile(w, fromBlock, toBlock, func(t tile) {
			p.backwardTile(w, h, t, from, to, rowGrad, forCenters, t.first > fromBlock*p.blockRows)
		})
	})
	if forRows && centerShards > 1 {
		parallel.Spans(len(g.Rows), 16*centerShards, func(from, to int) {
			simd.For[T]().Combine(g.Rows[from:to], 1, g.Rows[from:to], 1, p.rowGrads.Total(from, to).Data)
		})
	}
	if forCenters {
		parallel.Spans(points.Rows, 16*rowShards*points.Cols, func(from, to int) { p.finishCenters(g, from, to) })
	}
	h.finishBackward()
}

// backwardTile handles one tile and a range of pieces. With W = upstream ⊙ slope, the gradients of
// inner products are CᵀW and W·X. Those of squared distances are −2 times that, less the sums of W times the point itself.
func (p *Pairs[T]) backwardTile(w *worker[T], h Head[T], t tile, from, to int, rowGrad []T, forCenters, keep bool) {
	r, dims := w.simd, p.Centers.dims
	sloped := rowGrad != nil || forCenters
	needsColumns := p.Map.radial || p.recomputes(h)
	if forCenters || needsColumns {
		p.load(w, t, forCenters)
	}
	h.open(w, t)
	buffer := &w.columnGrads
	if !needsColumns {
		buffer = &w.columnsBuffer // it has served its purpose, and is in cache
	}
	columnGrads := simd.Reuse(buffer, p.depth(dims), t.width+p.overhang())
	if rowGrad != nil && p.shifts > 0 {
		clear(columnGrads.Data) // the folds overlap, so none can start the sum
	}
	clear(simd.Resize(&w.columnSums, t.width))
	p.eachPiece(from, to, func(first int, centers simd.Matrix[T]) {
		weights := p.weigh(w, h, t, first, centers, sloped, keep)
		if rowGrad != nil {
			adds := p.shifts > 0 || first > from*pieceCenters
			p.each(dims, dims, func(first, count, column int) {
				r.Product(columnGrads.Sub(0, column, count, t.width), centers.Sub(0, first, centers.Rows, count).T(), weights, adds)
			})
		}
		if forCenters {
			grads := p.centerGrads.Shard(w.shard).Band(first, centers.Rows)
			p.each(dims, grads.Cols, func(first, count, column int) {
				r.Product(grads.Sub(0, first, grads.Rows, count), weights.Left(t.count).N(), w.rows.Sub(column, 0, t.count, count), keep)
			})
			sums := p.centerSums.Shard(w.shard).Band(first, centers.Rows).Data
			r.Combine(sums, 1, sums, 1, w.rowSums)
		}
	})
	if rowGrad == nil {
		return
	}
	if p.Map.radial {
		// Weigh serves as an elementwise product: every row of the slope is the same column sums.
		for i := range dims {
			r.Weigh(w.columns.Band(i, 1), w.columnSums, w.rowSums, w.norms, -1)
		}
		r.Add(columnGrads, w.columns)
	}
	p.Source.unload(w, t, p.folding, columnGrads.Left(t.count+p.overhang()), rowGrad)
}

// recomputes reports whether the backward pass has to compute the map's arguments again.
func (p *Pairs[T]) recomputes(h Head[T]) bool {
	return !p.cached && (p.Map.Apply != nil || h.readsValues())
}

// weigh lets the head learn from a piece and, if it is sloped, returns the piece's W.
// Under a map, it leaves W's sums for each centre in w.rowSums, and adds those for each row to w.columnSums.
func (p *Pairs[T]) weigh(w *worker[T], h Head[T], t tile, first int, centers simd.Matrix[T], sloped, keep bool) (weights simd.Matrix[T]) {
	args := p.place(w, t, first, centers.Rows)
	if p.recomputes(h) {
		p.arguments(w, t, first, centers)
	}
	values, slope, factor := args, args.Data, p.Map.rate
	if !p.cached || factor == 0 {
		values, slope, factor = p.apply(w, args, sloped)
	}
	h.learn(w, t, first, values, keep)
	if !sloped {
		return weights
	}
	weights = simd.Reuse(&w.upstream, centers.Rows, t.width)
	h.upstream(w, t, first, values, weights)
	if p.Map.radial {
		factor *= -2
	}
	simd.Resize(&w.rowSums, centers.Rows)
	if slope != nil {
		w.simd.Weigh(weights, slope, w.rowSums, w.columnSums, factor)
	}
	return weights
}

func (p *Pairs[T]) finishCenters(g Grads[T], from, to int) {
	r, dims := simd.For[T](), p.Centers.dims
	total := p.centerGrads.Total(from, to)
	if g.Phase != nil {
		for i := range total.Rows {
			g.Phase[from+i] = total.Row(i)[dims]
		}
	}
	if g.Centers.Data == nil {
		return
	}
	dst := g.Centers.Part(from, 0, to-from, dims)
	if !p.Map.radial {
		dst.Assign(r, simd.Factor[T]{Matrix: p.unfold(total, from).Left(dims), Transposed: dst.Transposed})
		return
	}
	for i, sum := range p.centerSums.Total(from, to).Data {
		r.Combine(dst.Row(i), 1, total.Row(i), -sum, p.Centers.points.Row(from+i))
	}
}
