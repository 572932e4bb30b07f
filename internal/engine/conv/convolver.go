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
	group, lines int // images in a sheet, and lines of products in a band

	byTap            []T // the filters, transposed
	bank, transposed bank[T]
	workers          []*worker[T]
	grads            parallel.Sums[T]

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
	w.x = newSheet(&w.xBuffer, shape)
}

// eachBand visits a group's products a band at a time, with the band's first line and its part of a sheet of results.
func (c *Convolver[T]) eachBand(w *worker[T], visit func(products sheet[T], line int, part func([]T) []T)) {
	whole, result := c.products(w.x.Count), c.Result(w.x.Count)
	for line := 0; line < whole.Height; line += c.lines {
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
		c.makeRoom(&c.slopes, &c.winners, &c.inverses, c.Count)
	}
	c.run(c.groups(), func(w *worker[T], group int) {
		c.open(w, group)
		slopes, winners, inverses := c.memory(w, group)
		if c.Homogeneous {
			c.measure(w, c.ofGroup(x, group), inverses)
		}
		w.loadX(c.method, c.ofGroup(x, group))
		result := newSheet(&w.result, c.Result(w.x.Count))
		c.eachBand(w, func(products sheet[T], line int, part func([]T) []T) {
			c.method.forward(w, &c.bank, products, line)
			if bias != nil {
				c.method.addBias(w, products, bias)
			}
			if !c.Pooled {
				c.apply(w, part(result.data), part(slopes), products, line, inverses)
				return
			}
			allSlopes := simd.Resize(&w.spare, len(products.data))
			c.apply(w, products.data, allSlopes, products, line, inverses)
			eachSquares(c.method, products, func(s simd.Squares, whole, at int) {
				w.simd.Pool(part(result.data)[at:], part(slopes)[at:], part(winners)[at:], products.data[whole:], allSlopes[whole:], s)
			})
		})
		c.method.store(w, result, c.ofGroup(out, group))
		if group == 0 {
			c.factor = w.factor
		}
	})
}

// makeRoom sizes the buffers that the backward pass reads, for this many images.
func (c *Convolver[T]) makeRoom(slopes, winners, inverses *[]T, count int) {
	size := c.Result(count).Elements()
	simd.Resize(slopes, size)
	if c.Pooled {
		simd.Resize(winners, size)
	}
	if c.Homogeneous {
		simd.Resize(inverses, c.products(count).Elements()/c.Outputs)
	}
}

// memory returns a group's part of what is kept for the backward pass, or scratch if nothing is.
func (c *Convolver[T]) memory(w *worker[T], group int) (slopes, winners, inverses []T) {
	if c.kept {
		return c.ofGroup(c.slopes, group), c.ofGroup(c.winners, group), c.ofGroup(c.inverses, group)
	}
	c.makeRoom(&w.slopes, &w.winners, &w.inverses, w.x.Count)
	return w.slopes, w.winners, w.inverses
}

// apply maps a band of products. The identity leaves slopes as they are.
func (c *Convolver[T]) apply(w *worker[T], values, slopes []T, products sheet[T], line int, inverses []T) {
	switch {
	case c.Homogeneous:
		first, rows := line*products.Width*products.Count, products.rows().Rows
		w.simd.Homogeneous(values, slopes, products.data, w.lengths[first:][:rows], inverses[first:])
		w.factor = 2
	case c.Map.Apply != nil:
		var slope []T
		slope, w.factor = c.Map.Apply(values, slopes, products.data, true)
		copy(slopes, slope)
	default:
		copy(values, products.data)
	}
}
