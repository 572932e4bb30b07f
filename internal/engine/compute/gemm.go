package compute

import (
	"cmp"

	"github.com/klauspost/cpuid/v2"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// PanelBytes is the size of a packed operand that stays in the second-level cache while the other streams past.
// More than a cache of 1 MiB would give is no faster, and so the unlike cores of one processor agree on it.
func PanelBytes() int {
	const least, usual, most = 256 << 10, 512 << 10, 1 << 20
	cache := cmp.Or(max(0, cpuid.CPU.Cache.L2), usual)
	return min(max(cache, least), most) * 2 / 5
}

// packedHeight is how many rows of a product are made from one part of its first factor, which then stays in the cache.
const packedHeight = 96

// streamedRows returns how many rows of a transposed first factor to read along at once, or 0 if it is better packed.
func streamedRows[T simd.Float](a simd.Factor[T], c simd.Matrix[T], shape Triangles) int {
	const narrowCols, tallest = 32, 1024
	switch {
	case !a.Transposed || a.Stride <= 2*packedHeight:
		return 0
	case c.Cols <= narrowCols: // each element is read about once, so packing cannot pay
		return 32
	case c.Rows <= tallest && a.Stride == skewed[T](a.Stride) && shape == Triangles{}:
		return 64 // the first-level cache holds that many rows of both factors
	}
	return 0
}

// skewed returns a stride of at least n whose rows do not crowd into a few sets of the cache.
func skewed[T simd.Float](n int) int {
	if n*simd.Size[T]()%256 == 0 {
		return n + 64/simd.Size[T]()
	}
	return n
}

// Gemm multiplies matrices. It keeps its buffers, so one Gemm serves one goroutine, and must not be copied once used.
type Gemm[T simd.Float] struct {
	// Abandon, if set, is asked before each block, from any thread. Once it says so the product is left unfinished.
	Abandon func() bool

	scratch []gemmScratch[T]
	now     multiplication[T]
	run     func(thread, task int) // made once, since a factorisation takes hundreds of small products
}

type gemmScratch[T simd.Float] struct {
	a, c []T
	b    packedFactor[T]
}

// A Triangle is the half of a matrix, with its diagonal, that matters. The zero value is the whole matrix.
type Triangle int

// The halves.
const (
	Lower Triangle = iota + 1
	Upper
)

// Triangles lets a product a·b = c skip about half its work. The other half of a or b must hold zeros,
// and that of c, which can only be lower, is left in no particular state.
type Triangles struct{ A, B, C Triangle }

// depths narrows the terms from to to of the sum, to those that are not zero for some rows and columns of c.
func (t Triangles) depths(from, to, row, rows, col, cols int) (int, int) {
	switch t.A {
	case Lower:
		to = min(to, row+rows)
	case Upper:
		from = max(from, row)
	}
	switch t.B {
	case Lower:
		from = max(from, col)
	case Upper:
		to = min(to, col+cols)
	}
	if t.C == Lower && col >= row+rows {
		to = from
	}
	return from, to
}

// A summand is the terms from to to of the block of alpha·a·b that starts at a row and a column.
type summand[T simd.Float] struct {
	alpha T
	a, b  simd.Factor[T]
	Triangles
	row, col, from, to int
	streams            bool // a is read in place, although it is transposed
	overwrites         bool // the sum's first terms take the place of c
}

// GemmWork returns what a product of this shape costs, in multiply-adds.
func GemmWork(rows, cols, depth int) int {
	const narrow = 32 // reading a factor takes as long as this many multiply-adds for each element
	return max(rows, narrow) * max(cols, narrow) * depth
}

// Multiply sets c = alpha·a·b + beta·c. With beta = 0, c is not read.
func (g *Gemm[T]) Multiply(c simd.Matrix[T], alpha T, a, b simd.Factor[T], beta T) {
	g.MultiplyTriangles(c, alpha, a, b, beta, Triangles{})
}

// MultiplyTriangles is [Gemm.Multiply] for matrices of which some are triangular.
func (g *Gemm[T]) MultiplyTriangles(c simd.Matrix[T], alpha T, a, b simd.Factor[T], beta T, shape Triangles) {
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	m := multiplication[T]{c: c, beta: beta, whole: summand[T]{alpha: alpha, a: a, b: b, Triangles: shape}}
	_, m.depth = a.Extent()
	// An element's sum is cut by depth alone, so the tasks may follow the number of threads.
	m.depthStep = simd.CeilDiv(m.depth, max(1, simd.CeilDiv(m.depth, 800)))
	m.width = panelWidth[T](c.Cols, m.depthStep)
	if rows := streamedRows(a, c, shape); rows > 0 {
		m.whole.streams, m.depthStep, m.width = true, rows, min(c.Cols, 64)
	}
	// A few last columns join the panel before them, since each panel costs a pass over a.
	m.panels = simd.CeilDiv(c.Cols-m.width/4, m.width)
	workers := parallel.Threads(m.panels*simd.CeilDiv(c.Rows, 6), GemmWork(c.Rows, c.Cols, m.depth))
	m.height = bandHeight(c.Rows, m.panels, workers)
	if len(g.scratch) < workers {
		g.scratch = make([]gemmScratch[T], workers)
	}
	if g.run == nil {
		g.run = g.block
	}
	g.now = m
	parallel.Run(workers, m.panels*simd.CeilDiv(c.Rows, m.height), g.run)
	g.now = multiplication[T]{} // lets go of the matrices
}

// A multiplication is a product, cut into blocks of c.
type multiplication[T simd.Float] struct {
	c     simd.Matrix[T]
	beta  T
	whole summand[T]

	height, width, panels, depth, depthStep int
}

// block computes one block of the current product.
func (g *Gemm[T]) block(thread, task int) {
	if g.Abandon != nil && g.Abandon() {
		return
	}
	m, p := &g.now, g.now.whole
	p.row, p.col = task/m.panels*m.height, task%m.panels*m.width
	width := m.width
	if (task+1)%m.panels == 0 {
		width = m.c.Cols - p.col
	}
	block := m.c.Sub(p.row, p.col, min(m.height, m.c.Rows-p.row), width)
	// The first terms overwrite c, unless some blocks have no terms.
	p.overwrites = m.beta == 0 && m.depth > 0 && (p.A == 0 || p.B == 0)
	if m.beta != 1 && !p.overwrites {
		block.Scale(m.beta)
	}
	for k := 0; k < m.depth; k += m.depthStep {
		p.from, p.to = p.depths(k, min(k+m.depthStep, m.depth), p.row, block.Rows, p.col, block.Cols)
		if p.from < p.to {
			g.scratch[thread].multiply(block, p)
		}
	}
}

// panelWidth returns how many columns of this depth fit the cache, in whole register tiles where it can.
func panelWidth[T simd.Float](cols, depth int) int {
	fitting := min(256, PanelBytes()/simd.Size[T]()/max(1, depth))
	tile := max(16, 64/simd.Size[T]()*simd.For[float32]().Lanes()/4)
	return min(cols, max(tile, fitting/tile*tile))
}

// bandHeight cuts the rows only if the panels are too few to share out, since each band packs its panel again.
func bandHeight(rows, panels, workers int) int {
	bands := 1
	if workers > 1 && panels < 4*workers {
		for bands = simd.CeilDiv(2*workers, panels); bands*panels%workers != 0 && bands*panels < 4*workers; {
			bands++ // a few tasks must come out even
		}
	}
	return simd.RoundUp(simd.CeilDiv(rows, bands), 6)
}

// multiply handles one panel of b.
func (s *gemmScratch[T]) multiply(c simd.Matrix[T], p summand[T]) {
	r := simd.For[T]()
	s.b.pack(p.b.Part(p.from, p.col, p.to-p.from, c.Cols))
	if p.alpha != 1 {
		s.b.scale(p.alpha)
	}
	height := packedHeight
	if p.streams && p.Triangles == (Triangles{}) {
		height = c.Rows
	}
	for i := 0; i < c.Rows; i += height {
		out := c.Band(i, min(height, c.Rows-i))
		from, to := p.depths(p.from, p.to, p.row+i, out.Rows, p.col, c.Cols)
		if from >= to {
			continue
		}
		start, _ := p.depths(0, 0, p.row+i, out.Rows, p.col, c.Cols)
		keep := from > start || !p.overwrites
		band := p.a.Part(p.row+i, from, out.Rows, to-from)
		if band.Transposed && band.Stride > 2*packedHeight && !p.streams {
			// Walking down long rows would miss the cache at every step.
			packed := simd.Reuse(&s.a, to-from, out.Rows)
			r.Copy(packed, band.Matrix)
			band = packed.T()
		}
		if s.b.cols == c.Cols {
			s.b.multiply(out, band, from-p.from, keep)
			continue
		}
		wide := simd.Reuse(&s.c, out.Rows, s.b.cols)
		s.b.multiply(wide, band, from-p.from, false)
		if keep {
			r.Add(out, wide.Left(c.Cols))
		} else {
			r.Copy(out, wide.Left(c.Cols))
		}
	}
	s.b.data = nil // which may be the caller's
}

// AddLower adds alpha·a·b to the lower triangle of c, which is all that a Cholesky factorisation reads.
func (g *Gemm[T]) AddLower(c simd.Matrix[T], alpha T, a, b simd.Factor[T]) {
	g.MultiplyTriangles(c, alpha, a, b, 1, Triangles{C: Lower})
}
