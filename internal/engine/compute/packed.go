package compute

import "github.com/mercer/mercer/internal/engine/simd"

// A packedFactor is the second factor of a product. Its columns are cut into runs as wide as the register tile,
// and each run has memory of its own, which the product then reads straight through.
type packedFactor[T simd.Float] struct {
	data, own   []T
	depth, cols int // cols is rounded up to whole vectors, with zeros
}

// each visits the runs, with the first column of each.
func (p *packedFactor[T]) each(visit func(col int, run simd.Matrix[T])) {
	width := simd.For[T]().TileCols()
	for col := 0; col < p.cols; col += width {
		visit(col, simd.Dense(p.data[col*p.depth:], p.depth, min(width, p.cols-col)))
	}
}

func (p *packedFactor[T]) pack(b simd.Factor[T]) {
	r := simd.For[T]()
	depth, cols := b.Extent()
	p.depth, p.cols = depth, simd.RoundUp(cols, r.Lanes())
	if !b.Transposed && b.Stride == p.cols && cols == p.cols && cols <= r.TileCols() {
		p.data = b.Data // it is one run already
		return
	}
	p.data = simd.Resize(&p.own, p.depth*p.cols)
	p.each(func(col int, run simd.Matrix[T]) {
		count := min(run.Cols, cols-col)
		run.Left(count).Assign(r, b.Part(0, col, depth, count))
		run.ClearFrom(count)
	})
}

// multiply sets c to the product of a and as many rows of the factor from first on, or with keep adds that to c.
func (p *packedFactor[T]) multiply(c simd.Matrix[T], a simd.Factor[T], first int, keep bool) {
	r := simd.For[T]()
	_, terms := a.Extent()
	p.each(func(col int, run simd.Matrix[T]) {
		r.Product(c.Sub(0, col, c.Rows, run.Cols), a, run.Band(first, terms), keep)
	})
}

func (p *packedFactor[T]) scale(by T) {
	src := p.data[:p.depth*p.cols]
	p.data = simd.Resize(&p.own, len(src))
	simd.For[T]().Affine(p.data, src, 0, by, 0)
}
