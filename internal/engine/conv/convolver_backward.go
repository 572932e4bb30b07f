package conv

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Grads says where the gradients of a [Convolver] go. Those left nil are not computed.
type Grads[T simd.Float] struct{ X, Filters, Bias []T }

// Backward computes the gradients of the last forward pass, which must have been told that this follows.
func (c *Convolver[T]) Backward(g Grads[T], x, upstream []T) {
	// Each shard of the images has its own sum for the filters' gradient. Their number may not follow that of the threads.
	const shardTiles, mostShards = 256, 32
	shards := min(c.groups(), mostShards, simd.RoundUp(simd.CeilDiv(c.tiles(), shardTiles), 2))
	c.grads.Reset(shards, c.patchSize()+1, c.Outputs) // the last row is the bias's
	if g.X != nil {
		c.transposeBank()
	}
	c.run(shards, func(w *worker[T], shard int) {
		w.forX, w.forFilters = g.X != nil, g.Filters != nil
		sums := c.grads.Shard(shard)
		w.biasGrad = sums.Row(c.patchSize())
		clear(w.biasGrad)
		if w.forFilters {
			w.bankGrad.reset(c.bank.terms, c.bank.rows, c.bank.cols)
			clear(w.bankGrad.data)
		}
		from, to := parallel.Share(c.groups(), shard, shards)
		for group := from; group < to; group++ {
			c.backwardGroup(w, group, x, upstream, g.X)
		}
		for channel, taps := 0, c.Taps(); w.forFilters && channel < c.Channels; channel++ {
			c.method.unmix(sums.Band(channel*taps, taps), &w.bankGrad, channel)
		}
	})
	copy(g.Bias, c.grads.Total(c.patchSize(), c.patchSize()+1).Data)
	if g.Filters != nil {
		filters := simd.Dense(g.Filters, c.Outputs, c.patchSize())
		parallel.Spans(filters.Cols, 16*shards*c.Outputs, func(from, to int) {
			simd.For[T]().Transpose(filters.Sub(0, from, c.Outputs, to-from), c.grads.Total(from, to))
		})
	}
}

func (c *Convolver[T]) transposeBank() {
	c.transposed.reset(c.bank.terms, c.bank.cols, c.bank.rows)
	parallel.Spans(c.bank.terms, 32*c.Channels*c.Outputs, func(from, to int) {
		for term := from; term < to; term++ {
			simd.For[T]().Transpose(c.transposed.at(term), c.bank.at(term))
		}
	})
}

func (c *Convolver[T]) backwardGroup(w *worker[T], group int, x, upstream, xGrad []T) {
	c.open(w, group)
	throughLengths := c.Homogeneous && w.forX
	if w.forFilters || throughLengths {
		w.loadX(c.method, c.ofGroup(x, group))
	}
	if w.forX {
		w.xGrad = newSheet(&w.xGradBuffer, w.x.Images)
		clear(w.xGrad.data)
	}
	result := newSheet(&w.result, c.Result(w.x.Count))
	c.method.load(w, result, c.ofGroup(upstream, group))
	slopes, winners, inverses := c.memory(w, group)
	lengthsGrad := simd.Resize(&w.lengths, len(inverses))
	c.eachBand(w, func(band sheet[T], line int, part func([]T) []T) {
		widen := func(dst *[]T, src []T) sheet[T] {
			if !c.Pooled {
				return sheet[T]{src, band.Images}
			}
			return unpool(c.method, newSheet(dst, band.Images), src, part(winners))
		}
		c.throughMap(w, sheet[T]{part(result.data), c.pool(band.Images)}, part(slopes))
		grad := widen(&w.products, part(result.data))
		c.method.backward(w, &c.transposed, grad, line)
		if throughLengths {
			// With u the slope that was kept, the derivative is 2u in the product, and 2u·(1 − u/2) in the length.
			ratios := simd.Resize(&w.pooled, len(part(slopes)))
			w.simd.Affine(ratios, part(slopes), 2, -0.5, 0)
			first := line * band.Width * band.Count
			w.simd.Weigh(widen(&w.spare, ratios).rows(), grad.data, lengthsGrad[first:], simd.Resize(&w.sums, c.Outputs), 1)
		}
	})
	if throughLengths {
		c.spreadLengthsGrad(w, lengthsGrad, inverses)
	}
	if w.forX {
		w.storeXGrad(c.method, c.ofGroup(xGrad, group))
	}
}

// throughMap turns the gradient of the map's values into that of its arguments, and adds it to the bias's.
func (c *Convolver[T]) throughMap(w *worker[T], grad sheet[T], slopes []T) {
	if !c.Homogeneous && c.Map.Apply == nil {
		slopes = nil
	}
	c.method.weigh(w, grad, slopes, c.factor)
}
