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
		best := winners[line*across:][:across]
		if size == 2 {
			bestOfFour(best, plane, line*size*width, width)
			continue
		}
		for col := range best {
			corner := (line*width + col) * size
			best[col] = int32(corner)
			for i := range size * size {
				if at := corner + i/size*width + i%size; plane[at] > plane[best[col]] {
					best[col] = int32(at)
				}
			}
		}
	}
	for i, winner := range winners {
		dst[i] = plane[winner]
	}
}

// bestOfFour finds the winners of a line of 2×2 squares, the first on a tie. It is arithmetic because a branch cannot be predicted.
func bestOfFour[T Float](winners []int32, plane []T, corner, width int) {
	top, bottom := plane[corner:], plane[corner+width:]
	for col := range winners {
		a, b := top[2*col:2*col+2], bottom[2*col:2*col+2]
		above, below := exceeds(a[1], a[0]), exceeds(b[1], b[0])
		winners[col] = int32(corner + 2*col + above + (width+below-above)&-exceeds(b[below&1], a[above&1]))
	}
}

func exceeds[T Float](a, b T) (one int) {
	if a > b {
		one = 1
	}
	return one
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
