package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// MaxPool takes the largest value of each Size × Size square. The squares do not overlap,
// and pixels that do not fill one are left out.
type MaxPool[T simd.Float] struct {
	compute.Images
	Size int

	winners []int32 // each output's pixel within its plane
}

func (p *MaxPool[T]) eachPlane(visit func(in, out, inEnd, outEnd int)) {
	pixels, outputs := p.Height*p.Width, (p.Height/p.Size)*(p.Width/p.Size)
	parallel.Spans(p.Count*p.Channels, pixels*parallel.ElementCost, func(from, to int) {
		for plane := from; plane < to; plane++ {
			visit(plane*pixels, plane*outputs, (plane+1)*pixels, (plane+1)*outputs)
		}
	})
}

// Forward pools x.
func (p *MaxPool[T]) Forward(dst, x []T) {
	winners := simd.Resize(&p.winners, len(dst))
	p.eachPlane(func(in, out, inEnd, outEnd int) {
		p.poolPlane(dst[out:outEnd], winners[out:outEnd], x[in:inEnd])
	})
}

func (p *MaxPool[T]) poolPlane(dst []T, winners []int32, plane []T) {
	size, width, across := p.Size, p.Width, p.Width/p.Size
	for out := range dst {
		corner := (out/across*width + out%across) * size
		best := corner
		for i := range size * size {
			if at := corner + i/size*width + i%size; plane[at] > plane[best] {
				best = at
			}
		}
		dst[out], winners[out] = plane[best], int32(best)
	}
}

// Backward writes the gradient of the last forward pass.
func (p *MaxPool[T]) Backward(grad, upstream []T) {
	p.eachPlane(func(in, out, inEnd, outEnd int) {
		plane := grad[in:inEnd]
		clear(plane)
		for i, winner := range p.winners[out:outEnd] {
			plane[winner] = upstream[out+i]
		}
	})
}
