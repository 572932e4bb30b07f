// Package conv holds what slides over images: convolutions of inner products, pooling and shifts.
// A convolution of distances goes to [compute.Pairs] instead.
package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Convolver computes a convolution, its map and its pooling a few images at a time, while they are in the cache.
// It keeps its buffers, so one Convolver serves one goroutine.
type Convolver[T simd.Float] struct {
	Convolution
	Map compute.Map[T]

	method       method[T]
	staged       *staged[T] // the method, if it is that
	group, lines int        // images in a sheet, and lines of products in a band

	byTap                  []T // the filters, transposed
	bank, transposed       bank[T]
	workers                []*worker[T]
	filterGrads, biasGrads parallel.Sums[T]
	lengthsGrad            []T

	// What the forward pass keeps for the backward one, a sheet after another.
	kept                      bool
	factor                    T // times slopes is the map's derivative
	slopes, winners, inverses []T
}

// NewConvolver returns a convolver whose map, if it is not homogeneous, must be of inner products.
func NewConvolver[T simd.Float](shape Convolution, m compute.Map[T]) *Convolver[T] {
	c := &Convolver[T]{Convolution: shape, Map: m, method: direct[T]{Window: shape.Window}}
	switch {
	case shape.Slides():
		c.method = sliding[T]{Window: shape.Window, channels: shape.Channels}
	case shape.staged():
		c.staged = &staged[T]{winograd: newWinograd[T](shape.Window)}
		c.method = c.staged
	case shape.Tiled():
		c.method = newWinograd[T](shape.Window)
	}
	c.group, c.lines = shape.blocking(compute.PanelBytes() / simd.Size[T]())
	return c
}

func (c *Convolver[T]) groups() int { return simd.CeilDiv(c.Count, c.group) }

// work counts the multiply-adds of the direct method, and the map.
func (c *Convolver[T]) work() int {
	return c.products(c.Count).Elements() * (c.patchSize() + compute.MapCost)
}

func (c *Convolver[T]) run(tasks int, task func(w *worker[T], task int)) {
	n := parallel.Threads(tasks, c.work())
	for len(c.workers) < n {
		c.workers = append(c.workers, &worker[T]{simd: simd.For[T]()})
	}
	parallel.Run(n, tasks, func(thread, i int) { task(c.workers[thread], i) })
}

// ofGroup returns a group's part of a slice that has as much for each image.
func (c *Convolver[T]) ofGroup(all []T, group int) []T {
	size := len(all) / c.Count
	return all[group*c.group*size : min(c.Count, (group+1)*c.group)*size]
}

// open gives a worker the shape of a group's input.
func (c *Convolver[T]) open(w *worker[T], group int) {
	shape := c.Images
	shape.Count, shape.Channels = min(c.group, c.Count-group*c.group), c.paddedChannels()
	w.firstImage, w.x = group*c.group, newSheet(&w.xBuffer, shape)
}

// parts returns into how many runs of bands to cut each group, to have this many tasks.
func (c *Convolver[T]) parts(tasks int) int {
	return max(1, min(c.products(1).Height/c.lines, simd.CeilDiv(min(tasks, c.work()/parallel.Grain), c.groups())))
}

// part returns the lines of the input, of the products and of the result that belong to one of those runs.
func (c *Convolver[T]) part(part, parts int) (in, products, result span) {
	height := c.products(1).Height
	from, to := parallel.Share(simd.CeilDiv(height, c.lines), part, parts)
	products = span{from * c.lines, min(height, to*c.lines)}
	if result = products; c.Pooled {
		result = span{products.first / 2, products.end / 2}
	}
	top := func(line int) int { return line*c.Stride[0] - c.Pad[0] }
	in.first = min(max(0, top(products.first)), c.Height-1)
	in.end = min(max(in.first+1, top(to*c.lines-1)+c.Reach(0)), c.Height)
	if parts == 1 {
		in = span{0, c.Height}
	}
	return in, products, result
}

// eachBand visits some lines of a group's products a band at a time, with the band's first line and its part of a sheet of results.
func (c *Convolver[T]) eachBand(w *worker[T], some span, visit func(products sheet[T], line int, part func([]T) []T)) {
	whole, result := c.products(w.x.Count), c.Result(w.x.Count)
	for line := some.first; line < some.end; line += c.lines {
		band := whole
		band.Height = min(c.lines, whole.Height-line)
		first, count := line, band.Height
		if c.Pooled {
			first, count = first/2, count/2
		}
		size := result.Width * result.Planes()
		visit(newSheet(&w.products, band), line, func(all []T) []T { return all[first*size:][:count*size] })
	}
}

// SetFilters takes filters of shape (Outputs, Channels, height, width).
func (c *Convolver[T]) SetFilters(filters []T) {
	r, taps := simd.For[T](), c.Taps()
	byTap := simd.Reuse(&c.byTap, c.patchSize(), c.Outputs)
	c.method.shape(&c.bank, c.paddedChannels(), c.Outputs) // nothing writes the padding, so it stays zero
	parallel.Spans(c.Channels, 32*c.bank.terms*c.Outputs, func(from, to int) {
		rows := (to - from) * taps
		r.Transpose(byTap.Band(from*taps, rows), simd.Dense(filters, c.Outputs, byTap.Rows).Sub(0, from*taps, c.Outputs, rows))
		for channel := from; channel < to; channel++ {
			c.method.mix(&c.bank, channel, byTap.Band(channel*taps, taps))
		}
	})
}

// Forward follows [Convolver.SetFilters]. A bias, if there is one, is added to each filter's products.
func (c *Convolver[T]) Forward(out, x, bias []T, backwardFollows bool) {
	if c.kept = backwardFollows; c.kept {
		c.makeRoom(&c.slopes, &c.winners, c.Count)
		if c.Homogeneous {
			simd.Resize(&c.inverses, c.products(c.Count).Elements()/c.Outputs)
		}
	}
	if c.staged != nil {
		c.staged.multiply(c, x)
	}
	parts := c.parts(parallel.Threads(parallel.Many, c.work())) // no sum depends on them
	c.run(c.groups()*parts, func(w *worker[T], task int) {
		group := task / parts
		inLines, lines, outLines := c.part(task%parts, parts)
		c.open(w, group)
		slopes, winners := c.memory(w, group)
		if c.Homogeneous {
			if c.measure(w, c.ofGroup(x, group)); c.kept && lines.first == 0 {
				copy(c.ofGroup(c.inverses, group), w.inverses)
			}
		}
		if c.staged == nil {
			w.loadX(c.method, c.ofGroup(x, group), inLines)
		}
		result := newSheet(&w.result, c.Result(w.x.Count))
		c.eachBand(w, lines, func(products sheet[T], line int, part func([]T) []T) {
			c.method.forward(w, &c.bank, products, line)
			if bias != nil {
				c.method.addBias(w, products, bias)
			}
			if !c.Pooled {
				c.apply(w, part(result.data), part(slopes), products, line)
				return
			}
			allSlopes := simd.Resize(&w.spare, len(products.data))
			c.apply(w, products.data, allSlopes, products, line)
			eachSquares(c.method, products, func(s simd.Squares, whole, at int) {
				w.simd.Pool(part(result.data)[at:], part(slopes)[at:], part(winners)[at:], products.data[whole:], allSlopes[whole:], s)
			})
		})
		c.method.store(w, result, c.ofGroup(out, group), outLines)
		if task == 0 {
			c.factor = w.factor
		}
	})
}

// makeRoom sizes the buffers that the backward pass reads, for this many images.
func (c *Convolver[T]) makeRoom(slopes, winners *[]T, count int) {
	size := c.Result(count).Elements()
	simd.Resize(slopes, size)
	if c.Pooled {
		simd.Resize(winners, size)
	}
}

// memory returns a group's part of what is kept for the backward pass, or scratch if nothing is.
func (c *Convolver[T]) memory(w *worker[T], group int) (slopes, winners []T) {
	if c.kept {
		return c.ofGroup(c.slopes, group), c.ofGroup(c.winners, group)
	}
	c.makeRoom(&w.slopes, &w.winners, w.x.Count)
	return w.slopes, w.winners
}

// apply maps a band of products. The identity leaves slopes as they are.
func (c *Convolver[T]) apply(w *worker[T], values, slopes []T, products sheet[T], line int) {
	switch {
	case c.Homogeneous:
		first, rows := line*products.Width*products.Count, products.rows().Rows
		w.simd.Homogeneous(values, slopes, products.data, w.lengths[first:][:rows], w.inverses[first:])
		w.factor = 2
	case c.Map.Apply != nil:
		var slope []T
		slope, w.factor = c.Map.Apply(values, slopes, products.data, true)
		copy(slopes, slope)
	default:
		copy(values, products.data)
	}
}
