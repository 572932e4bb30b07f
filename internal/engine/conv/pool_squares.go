package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// poolPlanes is how many planes are pooled side by side: whole vectors, on any processor.
const poolPlanes = 16

// SquarePool is a [MaxPool] of 2×2 squares that uses vectors. It transposes some lines of a few planes at a time into a sheet.
type SquarePool[T simd.Float] struct {
	compute.Images

	winners []T
	scratch []struct{ whole, pooled, spare []T }
}

// A poolBand is some lines of a few planes, before and after pooling: a plane to a row, and as sheets.
type poolBand[T simd.Float] struct {
	in, out        simd.Matrix[T]
	whole, pooled  sheet[T]
	winners, spare []T
}

func (p *SquarePool[T]) eachBand(in, out []T, visit func(poolBand[T])) {
	const bandPixels = 512
	planes, down, across := p.Planes(), p.Height/2, p.Width/2
	groups, step := simd.CeilDiv(planes, poolPlanes), simd.CeilDiv(down, simd.CeilDiv(p.Height*p.Width, bandPixels))
	simd.Resize(&p.winners, groups*poolPlanes*down*across)
	n := parallel.Threads(groups, p.Elements()*parallel.ElementCost)
	simd.Resize(&p.scratch, n)
	parallel.Run(n, groups, func(thread, group int) {
		s, first := &p.scratch[thread], group*poolPlanes
		count := min(poolPlanes, planes-first)
		for line := 0; line < down; line += step {
			lines := min(step, down-line)
			height := 2 * lines
			if line+lines == down {
				height += p.Height % 2 // an odd last line has a gradient too
			}
			visit(poolBand[T]{
				in:      simd.Dense(in, planes, p.Height*p.Width).Sub(first, 2*line*p.Width, count, height*p.Width),
				out:     simd.Dense(out, planes, down*across).Sub(first, line*across, count, lines*across),
				whole:   newSheet(&s.whole, compute.Images{Count: 1, Channels: poolPlanes, Height: height, Width: p.Width}),
				pooled:  newSheet(&s.pooled, compute.Images{Count: 1, Channels: poolPlanes, Height: lines, Width: across}),
				winners: p.winners[(group*down+line)*across*poolPlanes:],
				spare:   simd.Resize(&s.spare, across*poolPlanes),
			})
		}
	})
}

// Forward pools x.
func (p *SquarePool[T]) Forward(dst, x []T) {
	r := simd.For[T]()
	p.eachBand(x, dst, func(b poolBand[T]) {
		r.Transpose(b.whole.rows().Left(b.in.Rows), b.in)
		eachSquares(channelsLast[T]{}, b.whole, func(s simd.Squares, whole, at int) {
			r.Pool(b.pooled.data[at:], b.spare, b.winners[at:], b.whole.data[whole:], b.whole.data[whole:], s)
		})
		r.Transpose(b.out, b.pooled.rows().Left(b.out.Rows))
	})
}

// Backward writes the gradient of the last forward pass.
func (p *SquarePool[T]) Backward(grad, upstream []T) {
	r := simd.For[T]()
	p.eachBand(grad, upstream, func(b poolBand[T]) {
		r.Transpose(b.pooled.rows().Left(b.out.Rows), b.out)
		r.Transpose(b.in, unpool(channelsLast[T]{}, b.whole, b.pooled.data, b.winners).rows().Left(b.in.Rows))
	})
}

// eachSquares visits the squares along each pair of lines of a band, with where they start before and after pooling.
func eachSquares[T simd.Float](l layout[T], band sheet[T], visit func(s simd.Squares, whole, pooled int)) {
	strips := l.strips(band.Images)
	s := simd.Squares{Count: band.Width / 2, Depth: band.Planes() / strips, Down: band.Width * band.Planes()}
	for line := range band.Height / 2 {
		for strip := range strips {
			visit(s, 2*line*s.Down+strip*band.Width*s.Depth, (line*strips+strip)*s.Count*s.Depth)
		}
	}
}

// unpool fills a band with each pooled value at its winner's place, and zeros elsewhere.
func unpool[T simd.Float](l layout[T], band sheet[T], pooled, winners []T) sheet[T] {
	if band.Height%2 != 0 || band.Width%2 != 0 {
		clear(band.data) // some pixels lie in no square
	}
	r := simd.For[T]()
	eachSquares(l, band, func(s simd.Squares, whole, at int) { r.Unpool(band.data[whole:], pooled[at:], winners[at:], s) })
	return band
}
