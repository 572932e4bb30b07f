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
	start(tiles int) (independent bool)
	// skips is how many leading centres the head can do without, in this tile's forward pass.
	skips(t tile) int
	take(w *worker[T], t tile, first int, values simd.Matrix[T])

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

func (*Planes[T]) readsValues() bool { return false }
func (*Planes[T]) start(int) bool    { return true }
func (*Planes[T]) skips(tile) int    { return 0 }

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

// Expansion is the head that multiplies the values by Weights (centres, channels), into Out.
type Expansion[T simd.Float] struct {
	Out     Planes[T]
	Weights simd.Matrix[T]
	Grad    []T // where the backward pass puts the gradient of Weights, if anywhere

	grads parallel.Sums[T]
}

func (e *Expansion[T]) cost() int         { return e.Weights.Cols }
func (e *Expansion[T]) readsValues() bool { return true }
func (e *Expansion[T]) start(int) bool    { return false }
func (e *Expansion[T]) skips(tile) int    { return 0 }

func (e *Expansion[T]) take(w *worker[T], t tile, first int, values simd.Matrix[T]) {
	sums := simd.Reuse(&w.head, e.Weights.Cols, t.width)
	w.simd.Product(sums, e.Weights.Band(first, values.Rows).T(), values, first > 0)
	if first+values.Rows == e.Weights.Rows {
		e.Out.take(w, t, 0, sums)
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
