package conv

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Grads says where the gradients of a [Convolver] go. Those left nil are not computed.
type Grads[T simd.Float] struct{ X, Filters, Bias []T }

// Backward computes the gradients of the last forward pass, which must have been told that this follows.
func (c *Convolver[T]) Backward(g Grads[T], x, upstream []T) {
	const shardTiles = 64                  // pay for a sum of their own
	lengths := g.X != nil && c.Homogeneous // have a gradient
	if lengths {
		simd.Resize(&c.lengthsGrad, len(c.inverses))
	}
	if c.staged != nil {
		c.backwardShards(Grads[T]{}, x, upstream, c.groups(), lengths)
		c.staged.multiplyBack(c, g, x)
	} else {
		c.backwardShards(g, x, upstream, simd.RoundUp(simd.CeilDiv(c.tiles(), shardTiles), 2), lengths)
	}
	copy(g.Bias, c.biasGrads.Total(0, 1).Data)
	if g.Filters != nil {
		filters := simd.Dense(g.Filters, c.Outputs, c.patchSize())
		parallel.Spans(filters.Cols, 32*c.filterGrads.Shards()*c.Outputs, func(from, to int) {
			simd.For[T]().Transpose(filters.Sub(0, from, c.Outputs, to-from), c.filterGrads.Total(from, to))
		})
	}
}

// backwardShards cuts the images into shards, each with its own sum for the filters' gradient. Their number may not follow that of the threads.
func (c *Convolver[T]) backwardShards(g Grads[T], x, upstream []T, shards int, lengths bool) {
	parts := 1
	if g.X == nil && g.Filters != nil { // the gradients of neighbouring parts' pixels would overlap
		parts = c.parts(min(shards, parallel.Many))
	}
	shards = min(shards, parallel.Many, c.groups()*parts)
	if g.Filters != nil {
		c.filterGrads.Reset(shards, c.patchSize(), c.Outputs)
	}
	if g.X != nil {
		c.transposeBank()
	}
	tasks := shards
	if g.X != nil && g.Filters != nil && parallel.Threads(2*shards, c.work()) > shards*3/2 {
		tasks += c.groups() // spare threads take the gradient of x
	}
	c.biasGrads.Reset(tasks, 1, c.Outputs)
	c.biasGrads.Clear()
	c.run(tasks, func(w *worker[T], task int) {
		w.forX, w.forFilters = g.X != nil && (tasks == shards || task >= shards), g.Filters != nil && task < shards
		w.forLengths = lengths && (w.forX || c.staged != nil)
		from, to := task-shards, task-shards+1
		if w.biasGrad = c.biasGrads.Shard(task).Data; task < shards {
			from, to = parallel.Share(c.groups()*parts, task, shards)
		} else {
			defer clear(w.biasGrad) // a shard has counted these images
		}
		if w.forFilters {
			w.bankGrad.reset(c.bank.terms, c.bank.rows, c.bank.cols)
			clear(w.bankGrad.data)
		}
		for at := from; at < to; at++ {
			c.backwardPart(w, at/parts, at%parts, parts, x, upstream)
			if w.forX {
				c.finishXGrad(w, at, g.X)
			}
		}
		if w.forFilters {
			c.unmix(task, &w.bankGrad, 0, c.Channels)
		}
	})
}

// unmix puts some channels of a bank's gradient in a shard of the filters'.
func (c *Convolver[T]) unmix(shard int, grad *bank[T], from, to int) {
	for channel, taps := from, c.Taps(); channel < to; channel++ {
		c.method.unmix(c.filterGrads.Shard(shard).Band(channel*taps, taps), grad, channel)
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

func (c *Convolver[T]) backwardPart(w *worker[T], group, part, parts int, x, upstream []T) {
	inLines, lines, outLines := c.part(part, parts)
	c.open(w, group)
	if w.forFilters || w.forX && c.Homogeneous {
		w.loadX(c.method, c.ofGroup(x, group), inLines)
	}
	if w.forX {
		w.clearXGrad()
	}
	result := newSheet(&w.result, c.Result(w.x.Count))
	c.method.load(w, result, c.ofGroup(upstream, group), outLines)
	slopes, winners := c.memory(w, group)
	c.eachBand(w, lines, func(band sheet[T], line int, part func([]T) []T) {
		widen := func(dst *[]T, src []T) sheet[T] {
			if !c.Pooled {
				return sheet[T]{src, band.Images}
			}
			return unpool(c.method, newSheet(dst, band.Images), src, part(winners))
		}
		c.throughMap(w, sheet[T]{part(result.data), c.pool(band.Images)}, part(slopes))
		grad := widen(&w.products, part(result.data))
		c.method.backward(w, &c.transposed, grad, line)
		if w.forLengths {
			// With u the slope that was kept, the derivative is 2u in the product, and 2u·(1 − u/2) in the length.
			ratios := simd.Resize(&w.pooled, len(part(slopes)))
			w.simd.Affine(ratios, part(slopes), 2, -0.5, 0)
			first := line * band.Width * band.Count
			w.simd.Weigh(widen(&w.spare, ratios).rows(), grad.data, c.ofGroup(c.lengthsGrad, group)[first:], simd.Resize(&w.sums, c.Outputs), 1)
		}
	})
}

func (c *Convolver[T]) finishXGrad(w *worker[T], group int, xGrad []T) {
	if c.Homogeneous {
		c.spreadLengthsGrad(w, c.ofGroup(c.lengthsGrad, group), c.ofGroup(c.inverses, group))
	}
	w.storeXGrad(c.method, c.ofGroup(xGrad, group))
}

// throughMap turns the gradient of the map's values into that of its arguments, and adds it to the bias's.
func (c *Convolver[T]) throughMap(w *worker[T], grad sheet[T], slopes []T) {
	if !c.Homogeneous && c.Map.Apply == nil {
		slopes = nil
	}
	c.method.weigh(w, grad, slopes, c.factor)
}
