package opencl

import (
	"cmp"
	"runtime"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/opencl/internal/cl"
	"github.com/mercer/mercer/setting"
)

// run is how many points one work-group sums over. Shorter runs give a large GPU more work-groups, and more to add up afterwards.
const run = 4 * tile

// A gram cuts a kernel's matrix into pairs of a block of rows and a block of centres, each of which is one launch.
type gram struct {
	*engine
	*program
	id      int64
	centers rows
	origin  []float32 // zero unless the kernel is radial

	depth         int // features, with their padding
	height, width int // of a launch, in rows and in centres
}

// Gram implements [device.Device].
func (e *engine) Gram(k kernel.Kernel, centers matrix) (device.Gram[float32], error) {
	// A display's driver ends a launch that takes seconds. This many multiply-adds for each compute unit take a few hundredths.
	const unitWork, pairWork, tallest = 1 << 30, 64, 1 << 16
	g := &gram{
		engine: e, program: newProgram(k), id: e.grams.Add(1),
		centers: device.RowsOf(centers), origin: make([]float32, centers.Cols), depth: simd.RoundUp(centers.Cols, slab),
	}
	if g.centers.Recur = true; k.Radial() {
		compute.ChooseOrigin(g.origin, centers)
	}
	// A buffer must hold a block's points, their outputs, or their values against a tile.
	perPoint := max(g.depth+1, tile)
	longest := min(e.limit/perPoint/tile*tile, tallest)
	if widest := int(min(largest, e.info.Buffer))/floatBytes/tile - slab; centers.Cols > widest {
		return nil, errors.Errorf("%s takes rows of at most %d features, and these have %d", e.info.Name, widest, centers.Cols)
	}
	if longest == 0 {
		return nil, setting.Errorf("%s has too little memory for rows of %d features: they need {Memory} of %s",
			e.info.Name, centers.Cols, host.GiB(float64(shares*floatBytes*perPoint*tile)))
	}
	g.width = min(longest, simd.RoundUp(centers.Rows, tile))
	pairs := min(int64(e.limit)*run/(2*mostOutputs), int64(e.info.Units)*unitWork/int64(g.depth+pairWork))
	g.height = min(longest, max(tile, int(pairs/int64(g.width))/tile*tile))
	runtime.AddCleanup(g, e.forget, g.id) // a model has no Close
	return g, nil
}

func (g *gram) Height() int { return g.height }
func (g *gram) Close()      { g.forget(g.id) }

// each visits the pairs of blocks, while it holds the device. It gives the rows' place among those of x.
func (g *gram) each(x rows, height int, visit func(first int, rows, centers *block) error) error {
	defer runtime.KeepAlive(g)
	for some := range x.Blocks(height) {
		rows, err := g.fetch(forRows, some)
		if err != nil {
			return err
		}
		for some := range g.centers.Blocks(g.width) {
			centers, err := g.fetch(forCenters, some)
			if err == nil {
				err = g.do(func() error {
					if err := cmp.Or(g.load(centers), g.load(rows)); err != nil {
						return err
					}
					return visit(rows.first-x.First, rows, centers)
				})
			}
			if err != nil {
				return err
			}
			centers.release()
		}
		rows.release()
	}
	return nil
}

func (g *gram) Block(dst matrix, x rows) error {
	x.Recur = false // its blocks are lower than those of a pass
	return g.each(x, min(g.height, g.limit/g.width/tile*tile), func(first int, rows, centers *block) error {
		lines, err := g.product(centers, rows, cl.Buffer{}, 0)
		if err != nil {
			return err
		}
		values := simd.Reuse(&g.staging, rows.len, centers.tiles()*tile)
		err = g.queue.Read(values.Data, lines)
		simd.For[float32]().Copy(dst.Sub(first, centers.first, rows.len, centers.len), values.Left(centers.len))
		return err
	})
}

func (g *gram) Times(dst matrix, x rows, a matrix) error {
	dst.Clear()
	return g.each(x, g.height, func(first int, rows, centers *block) error {
		return g.expand(dst.Band(first, rows.len), rows, centers, a.Band(centers.first, centers.len))
	})
}

func (g *gram) TransposeTimes(dst matrix, x rows, b matrix) error {
	dst.Clear()
	return g.each(x, g.height, func(first int, rows, centers *block) error {
		return g.expand(dst.Band(centers.first, centers.len), centers, rows, b.Band(first, rows.len)) // the kernel is symmetric
	})
}

// expand adds K(own, other)·weights to dst, for as many columns at a time as the registers hold.
func (g *gram) expand(dst matrix, own, other *block, weights matrix) error {
	r := simd.For[float32]()
	for column := 0; column < dst.Cols; column += mostOutputs {
		outputs := min(mostOutputs, dst.Cols-column)
		staged := simd.Reuse(&g.staging, other.len, outputs)
		r.Copy(staged, weights.Sub(0, column, other.len, outputs))
		sent, err := g.send(forWeights, staged.Data)
		if err != nil {
			return err
		}
		lines, err := g.product(own, other, sent, outputs)
		if err != nil {
			return err
		}
		staged = simd.Reuse(&g.staging, own.len, outputs)
		if err := g.total(staged, lines, simd.CeilDiv(other.len, run)); err != nil {
			return err
		}
		r.Add(dst.Sub(0, column, own.len, outputs), staged)
	}
	return nil
}

// product starts the function of that name in product.cl, and returns the buffer of its lines.
func (g *gram) product(own, other *block, weights cl.Buffer, outputs int) (cl.Buffer, error) {
	length, count := run, outputs*simd.CeilDiv(other.len, run)
	if outputs == 0 {
		length, count = tile, other.len
	}
	function, functionErr := g.queue.Kernel(g.source(outputs), "product")
	constants, constantsErr := g.send(forConstants, g.constants)
	lines, linesErr := g.reserve(forLines, count*own.tiles()*tile)
	if err := cmp.Or(functionErr, constantsErr, linesErr); err != nil {
		return lines, err
	}
	grid := cl.Grid{Groups: [2]int{own.tiles(), simd.CeilDiv(other.len, length)}, Items: [2]int{16, 16}}
	return lines, g.queue.Launch(function, grid, []cl.Buffer{own.buffer, other.buffer, constants, weights, lines}, g.depth, other.len, length, outputs)
}

// total adds up the runs in the lines of a product, and reads the result into dst.
func (g *gram) total(dst matrix, lines cl.Buffer, runs int) error {
	tiles := simd.CeilDiv(dst.Rows, tile)
	function, functionErr := g.queue.Kernel(g.source(dst.Cols), "total")
	totals, err := g.reserve(forTotals, tiles*tile*dst.Cols)
	if err = cmp.Or(functionErr, err); err != nil {
		return err
	}
	if err := g.queue.Launch(function, cl.Grid{Groups: [2]int{tiles, dst.Cols}, Items: [2]int{tile, 1}}, []cl.Buffer{lines, totals}, runs); err != nil {
		return err
	}
	return g.queue.Read(dst.Data, totals)
}
