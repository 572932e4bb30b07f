package compute

import "github.com/mercer/mercer/internal/engine/simd"

// panelBytes is the size of a packed operand that stays in the second-level cache while the other streams past.
// Processors with 512-bit vectors have at least twice the cache of the others.
func panelBytes() int {
	if simd.For[float32]().Lanes() >= 16 {
		return 400 << 10
	}
	return 200 << 10
}

// packedHeight is how many rows of a product are made from one part of its first factor, which then stays in the cache.
const packedHeight = 96

// streamedRows returns how many rows of a transposed first factor to read along at once, or 0 if it is better packed.
func streamedRows[T Float](a simd.Factor[T], c simd.Matrix[T], shape triangles) int {
	const narrowCols, tallest = 32, 1024
	switch {
	case !a.Transposed || a.Stride <= 2*packedHeight:
		return 0
	case c.Cols <= narrowCols: // each element is read about once, so packing cannot pay
		return 32
	case c.Rows <= tallest && a.Stride == skewed[T](a.Stride) && shape == triangles{}:
		return 64 // the first-level cache holds that many rows of both factors
	}
	return 0
}

// skewed returns a stride of at least n whose rows do not crowd into a few sets of the cache.
func skewed[T Float](n int) int {
	if n*simd.Size[T]()%256 == 0 {
		return n + 64/simd.Size[T]()
	}
	return n
}

// Gemm multiplies matrices. It keeps its buffers, so one Gemm serves one goroutine, and must not be copied once used.
type Gemm[T Float] struct {
	scratch []gemmScratch[T]
	now     multiplication[T]
	run     func(thread, task int) // made once, since a factorisation takes hundreds of small products
	small   []float64              // a factorisation's smallest blocks
}

type gemmScratch[T Float] struct {
	a, c []T
	b    packedFactor[T]
}

// A triangle is the half of a matrix, with its diagonal, that matters. The zero value is the whole matrix.
type triangle int

const (
	lower triangle = iota + 1
	upper
)

// triangles lets a product a·b = c skip about half its work. The other half of a or b must hold zeros,
// and that of c, which can only be lower, is left in no particular state.
type triangles struct{ a, b, c triangle }

// depths narrows the terms from to to of the sum, to those that are not zero for some rows and columns of c.
func (t triangles) depths(from, to, row, rows, col, cols int) (int, int) {
	switch t.a {
	case lower:
		to = min(to, row+rows)
	case upper:
		from = max(from, row)
	}
	switch t.b {
	case lower:
		from = max(from, col)
	case upper:
		to = min(to, col+cols)
	}
	if t.c == lower && col >= row+rows {
		to = from
	}
	return from, to
}

// A summand is the terms from to to of the block of alpha·a·b that starts at a row and a column.
type summand[T Float] struct {
	alpha T
	a, b  simd.Factor[T]
	triangles
	row, col, from, to int
	streams            bool // a is read in place, although it is transposed
}

// Multiply sets c = alpha·a·b + beta·c. With beta = 0, c is not read.
func (g *Gemm[T]) Multiply(c simd.Matrix[T], alpha T, a, b simd.Factor[T], beta T) {
	g.multiplyTriangles(c, alpha, a, b, beta, triangles{})
}

func (g *Gemm[T]) multiplyTriangles(c simd.Matrix[T], alpha T, a, b simd.Factor[T], beta T, shape triangles) {
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	m := multiplication[T]{c: c, beta: beta, whole: summand[T]{alpha: alpha, a: a, b: b, triangles: shape}}
	_, m.depth = extent(a)
	// An element's sum is cut by depth alone, so the tasks may follow the number of threads.
	m.depthStep = ceilDiv(m.depth, max(1, ceilDiv(m.depth, 800)))
	m.width = panelWidth[T](c.Cols, m.depthStep)
	if rows := streamedRows(a, c, shape); rows > 0 {
		m.whole.streams, m.depthStep, m.width = true, rows, min(c.Cols, 64)
	}
	// A few last columns join the panel before them, since each panel costs a pass over a.
	m.panels = ceilDiv(c.Cols-m.width/4, m.width)
	workers := threads(m.panels*ceilDiv(c.Rows, 12), c.Rows*c.Cols*m.depth)
	m.height = bandHeight(c.Rows, m.panels, workers)
	if len(g.scratch) < workers {
		g.scratch = make([]gemmScratch[T], workers)
	}
	if g.run == nil {
		g.run = g.block
	}
	g.now = m
	parallel(workers, m.panels*ceilDiv(c.Rows, m.height), g.run)
	g.now = multiplication[T]{} // lets go of the matrices
}

// A multiplication is a product, cut into blocks of c.
type multiplication[T Float] struct {
	c     simd.Matrix[T]
	beta  T
	whole summand[T]

	height, width, panels, depth, depthStep int
}

// block computes one block of the current product.
func (g *Gemm[T]) block(thread, task int) {
	m, p := &g.now, g.now.whole
	p.row, p.col = task/m.panels*m.height, task%m.panels*m.width
	width := m.width
	if (task+1)%m.panels == 0 {
		width = m.c.Cols - p.col
	}
	block := m.c.Sub(p.row, p.col, min(m.height, m.c.Rows-p.row), width)
	// The first terms overwrite c, unless some blocks have no terms.
	overwrites := m.beta == 0 && m.depth > 0 && p.triangles == triangles{}
	if m.beta != 1 && !overwrites {
		scale(block, m.beta)
	}
	for k := 0; k < m.depth; k += m.depthStep {
		p.from, p.to = p.depths(k, min(k+m.depthStep, m.depth), p.row, block.Rows, p.col, block.Cols)
		if p.from < p.to {
			g.scratch[thread].multiply(block, p, k > 0 || !overwrites)
		}
	}
}

// panelWidth returns how many columns of this depth fit the cache, in whole register tiles where it can.
func panelWidth[T Float](cols, depth int) int {
	fitting := min(256, panelBytes()/simd.Size[T]()/max(1, depth))
	tile := max(16, 64/simd.Size[T]()*simd.For[float32]().Lanes()/4)
	return min(cols, max(tile, fitting/tile*tile))
}

// bandHeight cuts the rows only if the panels are too few to share out, since each band packs its panel again.
func bandHeight(rows, panels, workers int) int {
	bands := 1
	if workers > 1 && panels < 4*workers {
		bands = min(ceilDiv(rows, 12), roundUp(ceilDiv(2*workers, panels), workers))
	}
	return roundUp(ceilDiv(rows, bands), 6)
}

// multiply handles one panel of b.
func (s *gemmScratch[T]) multiply(c simd.Matrix[T], p summand[T], keep bool) {
	r := simd.For[T]()
	s.b.pack(part(p.b, p.from, p.col, p.to-p.from, c.Cols))
	if p.alpha != 1 {
		s.b.scale(p.alpha)
	}
	height := packedHeight
	if p.streams && p.triangles == (triangles{}) {
		height = c.Rows
	}
	for i := 0; i < c.Rows; i += height {
		out := c.Band(i, min(height, c.Rows-i))
		from, to := p.depths(p.from, p.to, p.row+i, out.Rows, p.col, c.Cols)
		if from >= to {
			continue
		}
		band := part(p.a, p.row+i, from, out.Rows, to-from)
		if band.Transposed && band.Stride > 2*packedHeight && !p.streams {
			// Walking down long rows would miss the cache at every step.
			packed := matrix(&s.a, to-from, out.Rows)
			r.Copy(packed, band.Matrix)
			band = packed.T()
		}
		if s.b.cols == c.Cols {
			s.b.multiply(out, band, from-p.from, keep)
			continue
		}
		wide := matrix(&s.c, out.Rows, s.b.cols)
		s.b.multiply(wide, band, from-p.from, false)
		if keep {
			r.Add(out, left(wide, c.Cols))
		} else {
			r.Copy(out, left(wide, c.Cols))
		}
	}
	s.b.data = nil // which may be the caller's
}
