package conv

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// staged is Winograd's method for small images, where groups that paid for reading the filters would be too few to share out.
// The whole batch is taken to the points, a group at a time, and each point's product is then a task of its own.
type staged[T simd.Float] struct {
	*winograd[T]
	x, xGrad, outputs tiles[T] // outputs holds the products, and later their gradient
	bankGrad          bank[T]
	buffers           [3][]T
}

// of returns the tiles of a worker's group, among those of the batch.
func (t tiles[T]) of(w *worker[T]) tiles[T] {
	size := t.lines * t.across * t.channels
	t.Matrix = t.Sub(0, w.firstImage*size, t.Rows, w.x.Count*size)
	return t
}

// multiply precedes a forward pass.
func (m *staged[T]) multiply(c *Convolver[T], x []T) {
	m.x = m.tiles(&m.buffers[0], c.products(c.Count), 0, c.paddedChannels())
	m.outputs = m.tiles(&m.buffers[1], c.products(c.Count), 0, c.Outputs)
	c.run(c.groups(), func(w *worker[T], group int) {
		c.open(w, group)
		w.loadX(m, c.ofGroup(x, group), w.x.whole())
		m.in.toPoints(w, m.x.of(w), w.x, 0)
	})
	c.run(c.bank.terms, func(w *worker[T], point int) {
		w.simd.Product(m.outputs.at(point), m.x.at(point).N(), c.bank.at(point), false)
	})
}

func (m *staged[T]) forward(w *worker[T], _ *bank[T], products sheet[T], _ int) {
	m.out.toPixels(w, products, m.outputs.of(w), 0)
}

func (m *staged[T]) backward(w *worker[T], _ *bank[T], upstream sheet[T], _ int) {
	m.out.toPoints(w, m.outputs.of(w), upstream, 0)
}

// multiplyBack follows a backward pass that took no gradient but the bias's.
func (m *staged[T]) multiplyBack(c *Convolver[T], g Grads[T], x []T) {
	if g.Filters != nil {
		m.bankGrad.reset(c.bank.terms, c.bank.rows, c.bank.cols)
	}
	if g.X != nil {
		m.xGrad = m.tiles(&m.buffers[2], c.products(c.Count), 0, c.paddedChannels())
	}
	c.run(c.bank.terms, func(w *worker[T], point int) {
		if g.Filters != nil {
			w.simd.Product(m.bankGrad.at(point), m.x.at(point).T(), m.outputs.at(point), false)
		}
		if g.X != nil {
			transposed := simd.Reuse(&w.flipped, c.bank.cols, c.bank.rows)
			w.simd.Transpose(transposed, c.bank.at(point))
			w.simd.Product(m.xGrad.at(point), m.outputs.at(point).N(), transposed, false)
		}
	})
	if g.Filters != nil {
		c.filterGrads.Reset(1, c.patchSize(), c.Outputs)
		parallel.Spans(c.Channels, 32*c.bank.terms*c.Outputs, func(from, to int) { c.unmix(0, &m.bankGrad, from, to) })
	}
	if g.X != nil {
		c.run(c.groups(), func(w *worker[T], group int) {
			c.open(w, group)
			if w.clearXGrad(); c.Homogeneous {
				w.loadX(m, c.ofGroup(x, group), w.x.whole())
			}
			m.in.toPixels(w, w.xGrad, m.xGrad.of(w), 0)
			c.finishXGrad(w, group, g.X)
		})
	}
}
