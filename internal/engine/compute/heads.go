package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Head is what becomes of the values of a [Pairs]. In each method, first is the piece's first centre.
type Head[T simd.Float] interface {
	// cost is the head's work for one pair, in multiply-adds.
	cost() int
	// readsValues reports whether the backward pass needs the values themselves.
	readsValues() bool

	// start begins a forward pass. It reports whether a tile's pieces may go to different threads.
	start(p *Pairs[T], threads int) (independent bool)
	// skips is how many leading centres the head can do without, in this tile's forward pass.
	skips(t tile) int
	take(w *worker[T], t tile, first int, values simd.Matrix[T])
	finish(p *Pairs[T])

	startBackward(rowShards int)
	open(w *worker[T], t tile)
	// learn adds a piece's share to the gradient of the head's own weights, or without keep starts it.
	learn(w *worker[T], t tile, first int, values simd.Matrix[T], keep bool)
	// upstream writes the gradient with respect to a piece's values, and zeros past the tile's rows.
	upstream(w *worker[T], t tile, first int, values, dst simd.Matrix[T])
	finishBackward()
}

// unweighted supplies the methods that a head without weights does not need.
type unweighted[T simd.Float] struct{}

func (unweighted[T]) cost() int                                         { return 8 }
func (unweighted[T]) finish(*Pairs[T])                                  {}
func (unweighted[T]) startBackward(int)                                 {}
func (unweighted[T]) open(*worker[T], tile)                             {}
func (unweighted[T]) learn(*worker[T], tile, int, simd.Matrix[T], bool) {}
func (unweighted[T]) finishBackward()                                   {}

// Planes is an output of shape (rows/Positions, Channels, Positions). For a matrix, Positions is 1.
// As a head, it stores each centre's values in a channel. In the backward pass, Data is the upstream gradient.
type Planes[T simd.Float] struct {
	unweighted[T]
	Data                []T
	Channels, Positions int
}

// view returns some channels of a tile, one to a row.
func (p *Planes[T]) view(t tile, first, count int) simd.Factor[T] {
	if p.Positions == 1 {
		return simd.Matrix[T]{Data: p.Data, Stride: p.Channels}.Sub(t.first, first, t.count, count).T()
	}
	image := simd.Dense(p.Data[t.first/p.Positions*p.Channels*p.Positions:], p.Channels, p.Positions)
	return image.Sub(first, t.first%p.Positions, count, t.count).N()
}

func (*Planes[T]) readsValues() bool         { return false }
func (*Planes[T]) start(*Pairs[T], int) bool { return true }
func (*Planes[T]) skips(tile) int            { return 0 }

func (p *Planes[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	dst, src := p.view(t, first, values.Rows), values.Left(t.count)
	if dst.Transposed {
		// Transposing straight into long rows would write part of a cache line at a time.
		src = simd.Reuse(&w.flipped, t.count, values.Rows)
		w.simd.Transpose(src, values.Left(t.count))
	}
	w.simd.Copy(dst.Matrix, src)
}

func (p *Planes[T]) upstream(w *worker[T], t tile, first int, _, dst simd.Matrix[T]) {
	dst.Left(t.count).Assign(w.simd, p.view(t, first, dst.Rows))
	dst.ClearFrom(t.count)
}

// lower is the head that stores the lower triangle of a symmetric matrix, and some of the rest. It has no backward pass.
type lower[T simd.Float] struct {
	Planes[T]
}

func (*lower[T]) skips(t tile) int { return t.first }

func (l *lower[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	w.simd.Copy(simd.Matrix[T]{Data: l.Data, Stride: l.Channels}.Sub(first, t.first, values.Rows, t.count), values.Left(t.count))
}

// Expansion is the head that multiplies the values by Weights (centres, channels), into Out.
type Expansion[T simd.Float] struct {
	Out     Planes[T]
	Weights simd.Matrix[T]
	Grad    []T // where the backward pass puts the gradient of Weights, if anywhere

	terms, grads parallel.Sums[T] // each piece's share of Out, if the tiles are split among threads; Grad's shards
}

func (e *Expansion[T]) cost() int         { return e.Weights.Cols }
func (e *Expansion[T]) readsValues() bool { return true }
func (e *Expansion[T]) skips(tile) int    { return 0 }

// start splits the tiles if they are too few for the threads. The pieces' terms are then stored, and added in the usual order.
func (e *Expansion[T]) start(p *Pairs[T], threads int) bool {
	size, shards := e.Weights.Cols*p.tileWidth(), 0
	if p.blocks() < threads && p.pieces() > 1 && p.pieces()*p.tiles()*size*simd.Size[T]() <= cacheBytes {
		shards = p.pieces()
	}
	e.terms.Reset(shards, p.tiles(), size)
	return shards > 0
}

func (e *Expansion[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	weights := e.Weights.Band(first, values.Rows).T()
	if e.terms.Shards() > 0 {
		w.simd.Product(e.term(first/pieceCenters, t), weights, values, false)
		return
	}
	sums := simd.Reuse(&w.head, e.Weights.Cols, t.width)
	w.simd.Product(sums, weights, values, first > 0)
	if first+values.Rows == e.Weights.Rows {
		e.Out.take(w, t, 0, sums)
	}
}

func (e *Expansion[T]) term(piece int, t tile) simd.Matrix[T] {
	return simd.Dense(e.terms.Shard(piece).Row(t.index), e.Weights.Cols, t.width)
}

func (e *Expansion[T]) finish(p *Pairs[T]) {
	if e.terms.Shards() > 0 {
		e.terms.Add()
		p.eachTile(p.workers[0], 0, p.blocks(), func(t tile) { e.Out.take(p.workers[0], t, 0, e.term(0, t)) })
	}
}

func (e *Expansion[T]) padded() int { return simd.RoundUp(e.Weights.Cols, simd.For[T]().Lanes()) }

func (e *Expansion[T]) startBackward(rowShards int) {
	if e.Grad != nil {
		e.grads.Reset(rowShards, e.Weights.Rows, e.padded())
	}
}

func (e *Expansion[T]) open(w *worker[T], t tile) {
	upstream := simd.Reuse(&w.head, e.Weights.Cols, t.width)
	e.Out.upstream(w, t, 0, upstream, upstream)
	if e.Grad != nil {
		rows := simd.Reuse(&w.headRows, t.count, e.padded())
		w.simd.Transpose(rows.Left(e.Weights.Cols), upstream.Left(t.count))
		rows.ClearFrom(e.Weights.Cols)
	}
}

func (e *Expansion[T]) learn(w *worker[T], t tile, first int, values simd.Matrix[T], keep bool) {
	if e.Grad != nil {
		grad := e.grads.Shard(w.shard).Band(first, values.Rows)
		w.simd.Product(grad, values.Left(t.count).N(), simd.Dense(w.headRows, t.count, grad.Cols), keep)
	}
}

func (e *Expansion[T]) upstream(w *worker[T], t tile, first int, _, dst simd.Matrix[T]) {
	w.simd.Product(dst, e.Weights.Band(first, dst.Rows).N(), simd.Dense(w.head, e.Weights.Cols, t.width), false)
}

func (e *Expansion[T]) finishBackward() {
	if e.Grad == nil {
		return
	}
	grad := simd.Dense(e.Grad, e.Weights.Rows, e.Weights.Cols)
	parallel.Spans(grad.Rows, 16*e.grads.Shards()*grad.Cols, func(from, to int) {
		simd.For[T]().Copy(grad.Band(from, to-from), e.grads.Total(from, to).Left(grad.Cols))
	})
}
