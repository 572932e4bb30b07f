package compute

// MaxPool takes the largest value of each Size × Size square. The squares do not overlap,
// and pixels that do not fill one are left out.
type MaxPool[T Float] struct {
	Images
	Size int

	winners []int32 // each output's pixel within its plane
}

func (p *MaxPool[T]) eachPlane(visit func(in, out, inEnd, outEnd int)) {
	pixels, outputs := p.Height*p.Width, (p.Height/p.Size)*(p.Width/p.Size)
	Spans(p.Count*p.Channels, pixels*elementCost, func(from, to int) {
		for plane := from; plane < to; plane++ {
			visit(plane*pixels, plane*outputs, (plane+1)*pixels, (plane+1)*outputs)
		}
	})
}

// Forward pools x.
func (p *MaxPool[T]) Forward(dst, x []T) {
	winners := resize(&p.winners, len(dst))
	p.eachPlane(func(in, out, inEnd, outEnd int) {
		p.poolPlane(dst[out:outEnd], winners[out:outEnd], x[in:inEnd])
	})
}

func (p *MaxPool[T]) poolPlane(dst []T, winners []int32, plane []T) {
	size, width, across := p.Size, p.Width, p.Width/p.Size
	for line := range p.Height / size {
		for col := range across {
			corner := (line*width + col) * size
			best := corner
			if size == 2 {
				best = larger(plane, larger(plane, corner, corner+1), larger(plane, corner+width, corner+width+1))
			} else {
				for y := range size {
					for x := range size {
						best = larger(plane, best, corner+y*width+x)
					}
				}
			}
			dst[line*across+col], winners[line*across+col] = plane[best], int32(best)
		}
	}
}

// larger returns whichever index holds more, the first on a tie. It is arithmetic because a branch cannot be predicted.
func larger[T Float](values []T, i, j int) int {
	second := 0
	if values[j] > values[i] {
		second = 1
	}
	return i + (j-i)&-second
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
