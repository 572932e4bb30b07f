package compute

import "github.com/mercer/mercer/internal/engine/simd"

// resize makes *buffer n long, allocating only to grow. The contents are unspecified.
func resize[E any](buffer *[]E, n int) []E {
	if cap(*buffer) < n {
		*buffer = make([]E, n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// matrix views a resized buffer as rows × cols.
func matrix[T Float](buffer *[]T, rows, cols int) simd.Matrix[T] {
	return simd.Dense(resize(buffer, rows*cols), rows, cols)
}

// left returns the first cols columns of m.
func left[T Float](m simd.Matrix[T], cols int) simd.Matrix[T] { return m.Sub(0, 0, m.Rows, cols) }

// clearFrom zeroes the columns of m from col on.
func clearFrom[T Float](m simd.Matrix[T], col int) {
	if col < m.Cols {
		m.Sub(0, col, m.Rows, m.Cols-col).Clear()
	}
}

func extent[T Float](f simd.Factor[T]) (rows, cols int) {
	if f.Transposed {
		return f.Cols, f.Rows
	}
	return f.Rows, f.Cols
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
		r.Affine(m.Row(i), m.Row(i), 0, by, 0)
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
