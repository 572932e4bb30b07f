package opencl

import (
	"sync"

	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/opencl/internal/cl"
)

// A block is some rows or centres on their way to the device.
type block struct {
	place
	recurs bool
	packed *[]float32 // nil if the device has it from an earlier pass
	buffer cl.Buffer
}

func (b *block) tiles() int { return simd.CeilDiv(b.len, tile) }

// packings holds the host's copies of blocks.
var packings = sync.Pool{New: func() any { return new([]float32) }}

// fetch reads some points, unless the device has them. It must not hold the device, which reading may need too.
func (g *gram) fetch(side int, x rows) (*block, error) {
	const chunk = 8 * tile // of rows that are read at once, since they may be made from far wider ones
	b := &block{place: place{g.id, side, x.First, x.Len}, recurs: x.Recur}
	if x.Recur && g.holds(b.place) {
		return b, nil
	}
	b.packed = packings.Get().(*[]float32)
	tiles := simd.Reuse(b.packed, b.tiles(), (g.depth+1)*tile)
	for some := range x.Blocks(chunk) {
		points, err := some.Matrix()
		if err != nil {
			return nil, err
		}
		g.pack(tiles.Band((some.First-x.First)/tile, simd.CeilDiv(some.Len, tile)), points)
	}
	return b, nil
}

// pack writes each tile of some points to a row of tiles, as product.cl reads it.
func (g *gram) pack(tiles, points matrix) {
	parallel.Spans(tiles.Rows, 16*tiles.Cols, func(from, to int) {
		r, centred := simd.For[float32](), simd.Zeros[float32](min(tile, points.Rows), points.Cols)
		for i := from; i < to; i++ {
			lines, some := simd.Dense(tiles.Row(i), g.depth+1, tile), points.Band(i*tile, min(tile, points.Rows-i*tile))
			clear(lines.Data)
			r.Center(centred.Band(0, some.Rows), some, g.origin, lines.Row(g.depth))
			r.Transpose(lines.Sub(0, 0, some.Cols, some.Rows), centred.Band(0, some.Rows))
		}
	})
}

// load gives a block its buffer. The caller holds the device.
func (e *engine) load(b *block) (err error) {
	if b.recurs {
		if b.buffer = e.resident[b.place]; b.buffer.Len == 0 {
			b.buffer, err = e.keep(b.place, *b.packed)
		}
		return err
	}
	b.buffer, err = e.send(b.side, *b.packed)
	return err
}

func (b *block) release() {
	if b.packed != nil {
		packings.Put(b.packed)
	}
}

type (
	matrix = simd.Matrix[float32]
	rows   = device.Rows[float32]
)
