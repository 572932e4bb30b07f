package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// AveragePool takes the mean of each rectangle of Size[0] × Size[1] pixels. The rectangles do not overlap,
// and pixels that do not fill one are left out.
type AveragePool[T simd.Float] struct {
	compute.Images
	Size [2]int
}

// eachPixel visits each pixel that is pooled, with the output that it goes to.
func (p AveragePool[T]) eachPixel(visit func(pixel, output int)) {
	lines, across := p.Height/p.Size[0], p.Width/p.Size[1]
	parallel.Spans(p.Count*p.Channels, p.Height*p.Width*parallel.ElementCost, func(from, to int) {
		for plane := from; plane < to; plane++ {
			for y := range lines * p.Size[0] {
				pixel, output := (plane*p.Height+y)*p.Width, (plane*lines+y/p.Size[0])*across
				for x := range across * p.Size[1] {
					visit(pixel+x, output+x/p.Size[1])
				}
			}
		}
	})
}

// Forward pools x.
func (p AveragePool[T]) Forward(dst, x []T) {
	share := 1 / T(p.Size[0]*p.Size[1])
	clear(dst)
	p.eachPixel(func(pixel, output int) { dst[output] += share * x[pixel] })
}

// Backward spreads each output's gradient over its pixels.
func (p AveragePool[T]) Backward(grad, upstream []T) {
	share := 1 / T(p.Size[0]*p.Size[1])
	clear(grad)
	p.eachPixel(func(pixel, output int) { grad[pixel] = share * upstream[output] })
}
