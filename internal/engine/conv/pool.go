package conv

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Pooling slides a window over each plane of some images. Each pair is vertical, then horizontal.
// Pad lies before the first pixel. Positions says how far the window goes, and so how much padding follows the last.
type Pooling struct {
	compute.Images
	Size, Pad, Stride, Positions [2]int
}

// span returns the pixels, along an axis, that the window covers at a position.
func (p *Pooling) span(axis, position int) (from, to int) {
	start := position*p.Stride[axis] - p.Pad[axis]
	pixels := [2]int{p.Height, p.Width}[axis]
	return min(max(0, start), pixels), min(max(0, start+p.Size[axis]), pixels)
}

// eachLine visits every line of outputs, with the places of the first and of its plane, and the lines of pixels that it covers.
// The lines of a plane come in order, on one thread.
func (p *Pooling) eachLine(visit func(output, plane, top, bottom int)) {
	cost := p.Positions[0] * p.Positions[1] * p.Size[0] * p.Size[1] * parallel.ElementCost
	parallel.Spans(p.Planes(), cost, func(from, to int) {
		for line := from * p.Positions[0]; line < to*p.Positions[0]; line++ {
			top, bottom := p.span(0, line%p.Positions[0])
			visit(line*p.Positions[1], line/p.Positions[0]*p.Height*p.Width, top, bottom)
		}
	})
}

// MaxPool takes the largest pixel in each window, none of which may be all padding. A tie goes to the first.
type MaxPool[T simd.Float] struct {
	Pooling
	winners []int32 // each output's pixel within its plane
	columns []int32 // for each tap across the window, the pixel in a line that it has at each position
}

// Forward pools x. It takes one tap for a whole line of outputs at a time, so that the comparisons need not wait for one another.
func (p *MaxPool[T]) Forward(dst, x []T) {
	across := p.Positions[1]
	for i := len(p.columns); i < p.Size[1]*across; i++ {
		left, right := p.span(1, i%across)
		p.columns = append(p.columns, int32(min(left+i/across, right-1)))
	}
	simd.Resize(&p.winners, len(dst))
	p.eachLine(func(output, plane, top, bottom int) {
		pixels, winners := x[plane:], p.winners[output:][:across]
		for i := range winners {
			winners[i] = int32(top*p.Width) + p.columns[i]
		}
		for line := top; line < bottom; line++ {
			for columns := range slices.Chunk(p.columns, across) {
				contest(winners, columns, int32(line*p.Width), pixels)
			}
		}
		for i, winner := range winners {
			dst[output+i] = pixels[winner]
		}
	})
}

// contest replaces each winner with its rival, if that is larger. It has no branch, which could not be predicted.
func contest[T simd.Float](winners, rivals []int32, first int32, pixels []T) {
	for i, winner := range winners {
		if rival := first + rivals[i]; pixels[rival] > pixels[winner] {
			winner = rival
		}
		winners[i] = winner
	}
}

// Backward writes the gradient of the last forward pass.
func (p *MaxPool[T]) Backward(grad, upstream []T) {
	clear(grad)
	p.eachLine(func(output, plane, _, _ int) {
		for i, winner := range p.winners[output:][:p.Positions[1]] {
			grad[plane+int(winner)] += upstream[output+i]
		}
	})
}

// AveragePool takes the mean of each window, in which padding counts as zeros.
type AveragePool[T simd.Float] struct {
	Pooling
	spans [2][]span // what the window covers along each axis, at each position
}

// eachPlane visits each plane of pixels with its outputs.
func (p *AveragePool[T]) eachPlane(pixels, outputs []T, visit func(pixels, outputs []T)) {
	for axis, count := range p.Positions {
		for i := len(p.spans[axis]); i < count; i++ {
			first, end := p.span(axis, i)
			p.spans[axis] = append(p.spans[axis], span{first, end})
		}
	}
	size, pooled := p.Height*p.Width, p.Positions[0]*p.Positions[1]
	parallel.Spans(p.Planes(), 2*pooled*p.Size[0]*p.Size[1]*parallel.ElementCost, func(from, to int) {
		for plane := from; plane < to; plane++ {
			visit(pixels[plane*size:][:size], outputs[plane*pooled:][:pooled])
		}
	})
}

// Forward pools x.
func (p *AveragePool[T]) Forward(dst, x []T) {
	share, width := 1/T(p.Size[0]*p.Size[1]), p.Width
	p.eachPlane(x, dst, func(pixels, outputs []T) {
		for _, lines := range p.spans[0] {
			for _, columns := range p.spans[1] {
				var sum T
				for line := lines.first; line < lines.end; line++ {
					for _, pixel := range pixels[line*width+columns.first : line*width+columns.end] {
						sum += pixel
					}
				}
				outputs[0], outputs = share*sum, outputs[1:]
			}
		}
	})
}

// Backward spreads each output's gradient over its pixels.
func (p *AveragePool[T]) Backward(grad, upstream []T) {
	share, width := 1/T(p.Size[0]*p.Size[1]), p.Width
	p.eachPlane(grad, upstream, func(pixels, outputs []T) {
		clear(pixels)
		for _, lines := range p.spans[0] {
			for _, columns := range p.spans[1] {
				part := share * outputs[0]
				outputs = outputs[1:]
				for line := lines.first; line < lines.end; line++ {
					for at := line*width + columns.first; at < line*width+columns.end; at++ {
						pixels[at] += part
					}
				}
			}
		}
	})
}
