package compute

import "github.com/mercer/mercer/internal/simd"

// panelBytes is the size of a packed operand that stays in the second-level cache while the other streams past.
const panelBytes = 200 << 10

// Gemm multiplies matrices. It keeps its packing buffers, so one Gemm serves one goroutine.
type Gemm[T Float] struct{ scratch []gemmScratch[T] }

type gemmScratch[T Float] struct{ a, b, c []T }

func extent[T Float](f simd.Factor[T]) (rows, cols int) {
	if f.Transposed {
		return f.Cols, f.Rows
	}
	return f.Rows, f.Cols
}

// Multiply sets c = alpha·a·b + beta·c. With beta = 0, c is not read.
func (g *Gemm[T]) Multiply(c simd.Matrix[T], alpha T, a, b simd.Factor[T], beta T) {
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	_, depth := extent(a)
	// An element's sum is cut by depth alone, so the tasks may follow the number of threads.
	depthStep := ceilDiv(depth, max(1, ceilDiv(depth, 800)))
	width := min(c.Cols, max(16, min(256, panelBytes/simd.Size[T]()/max(1, depthStep)&^15)))
	panels := ceilDiv(c.Cols, width)
	workers := threads(panels*ceilDiv(c.Rows, 12), c.Rows*c.Cols*depth)
	bands := 1
	if workers > 1 {
		bands = min(ceilDiv(c.Rows, 12), roundUp(ceilDiv(2*workers, panels), workers))
		if panels >= 8*workers {
			bands = 1
		}
	}
	height := roundUp(ceilDiv(c.Rows, bands), 6)
	bands = ceilDiv(c.Rows, height)
	if len(g.scratch) < workers {
		g.scratch = make([]gemmScratch[T], workers)
	}
	parallel(workers, panels*bands, func(thread, task int) {
		i, j := task/panels*height, task%panels*width
		block := c.Sub(i, j, min(height, c.Rows-i), min(width, c.Cols-j))
		if beta != 1 && (beta != 0 || depth == 0) {
			scale(block, beta)
		}
		for k := 0; k < depth; k += depthStep {
			steps := min(depthStep, depth-k)
			g.scratch[thread].multiply(block, alpha, part(a, i, k, block.Rows, steps), part(b, k, j, steps, block.Cols), k > 0 || beta != 0)
		}
	})
}

// part returns the rows × cols block of a factor whose first element is (i, j).
func part[T Float](f simd.Factor[T], i, j, rows, cols int) simd.Factor[T] {
	if f.Transposed {
		return f.Sub(j, i, cols, rows).T()
	}
	return f.Sub(i, j, rows, cols).N()
}

func scale[T Float](m simd.Matrix[T], by T) {
	if by == 0 {
		m.Clear()
		return
	}
	r := simd.For[T]()
	for i := range m.Rows {
		r.Combine(m.Row(i), by/2, m.Row(i), by/2, m.Row(i))
	}
}

// assign sets dst to a factor.
func assign[T Float](r simd.Routines[T], dst simd.Matrix[T], src simd.Factor[T]) {
	if src.Transposed {
		r.Transpose(dst, src.Matrix)
	} else {
		r.Copy(dst, src.Matrix)
	}
}

// multiply handles one panel of b, which it packs into whole vectors.
func (s *gemmScratch[T]) multiply(c simd.Matrix[T], alpha T, a, b simd.Factor[T], keep bool) {
	const height = 96
	r := simd.For[T]()
	depth, _ := extent(b)
	padded := roundUp(c.Cols, r.Lanes())
	panel := b.Matrix
	if b.Transposed || b.Stride != padded || b.Cols != padded || alpha != 1 {
		panel = matrix(&s.b, depth, padded)
		assign(r, left(panel, c.Cols), b)
		clearFrom(panel, c.Cols)
		if alpha != 1 {
			scale(panel, alpha)
		}
	}
	for i := 0; i < c.Rows; i += height {
		out := c.Band(i, min(height, c.Rows-i))
		band := part(a, i, 0, out.Rows, depth)
		if band.Transposed && band.Stride > 2*height {
			// Walking down long rows would miss the cache at every step.
			packed := matrix(&s.a, depth, out.Rows)
			r.Copy(packed, band.Matrix)
			band = packed.T()
		}
		if padded == c.Cols {
			r.Product(out, band, panel, keep)
			continue
		}
		wide := matrix(&s.c, out.Rows, padded)
		r.Product(wide, band, panel, false)
		if keep {
			r.Add(out, left(wide, c.Cols))
		} else {
			r.Copy(out, left(wide, c.Cols))
		}
	}
}
