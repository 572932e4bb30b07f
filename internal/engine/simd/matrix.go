package simd

// A Matrix is a view whose element (i, j) is Data[i*Stride+j].
type Matrix[T Float] struct {
	Data               []T
	Rows, Cols, Stride int
}

// Dense views data as rows × cols with no gaps.
func Dense[T Float](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{Data: data[:rows*cols], Rows: rows, Cols: cols, Stride: cols}
}

// Row returns row i.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

// Sub returns the rows × cols block whose first element is (i, j).
func (m Matrix[T]) Sub(i, j, rows, cols int) Matrix[T] {
	if rows == 0 || cols == 0 {
		return Matrix[T]{Rows: rows, Cols: cols}
	}
	return Matrix[T]{Data: m.Data[i*m.Stride+j:][:(rows-1)*m.Stride+cols], Rows: rows, Cols: cols, Stride: m.Stride}
}

// Band returns rows i to i+rows.
func (m Matrix[T]) Band(i, rows int) Matrix[T] { return m.Sub(i, 0, rows, m.Cols) }

// Clear zeroes the view.
func (m Matrix[T]) Clear() {
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// A Factor is a matrix or its transpose, as an operand of a product.
type Factor[T Float] struct {
	Matrix[T]
	Transposed bool
}

// N returns m as a factor.
func (m Matrix[T]) N() Factor[T] { return Factor[T]{Matrix: m} }

// T returns the transpose of m as a factor.
func (m Matrix[T]) T() Factor[T] { return Factor[T]{Matrix: m, Transposed: true} }

// steps returns the distances between the factor's rows and between its columns.
func (f Factor[T]) steps() (row, col int) {
	if f.Transposed {
		return 1, f.Stride
	}
	return f.Stride, 1
}

// Zeros returns a new matrix.
func Zeros[T Float](rows, cols int) Matrix[T] { return Dense(make([]T, rows*cols), rows, cols) }

// Reuse views a resized buffer as rows × cols.
func Reuse[T Float](buffer *[]T, rows, cols int) Matrix[T] {
	return Dense(Resize(buffer, rows*cols), rows, cols)
}

// Left returns the first cols columns.
func (m Matrix[T]) Left(cols int) Matrix[T] { return m.Sub(0, 0, m.Rows, cols) }

// ClearFrom zeroes the columns from col on.
func (m Matrix[T]) ClearFrom(col int) {
	if col < m.Cols {
		m.Sub(0, col, m.Rows, m.Cols-col).Clear()
	}
}

// Scale multiplies every element. By 0 it clears them, whatever they held.
func (m Matrix[T]) Scale(by T) {
	if by == 0 {
		m.Clear()
		return
	}
	r := For[T]()
	for i := range m.Rows {
		r.Affine(m.Row(i), m.Row(i), 0, by, 0)
	}
}

// Assign sets m to a factor.
func (m Matrix[T]) Assign(r Routines[T], src Factor[T]) {
	if src.Transposed {
		r.Transpose(m, src.Matrix)
	} else {
		r.Copy(m, src.Matrix)
	}
}

// Select returns a copy of some rows.
func (m Matrix[T]) Select(rows []int) Matrix[T] {
	out := Zeros[T](len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// Convert copies a matrix into one of either precision.
func Convert[To, From Float](dst Matrix[To], src Matrix[From]) {
	for i := range src.Rows {
		out := dst.Row(i)
		for j, v := range src.Row(i) {
			out[j] = To(v)
		}
	}
}

// CopyAs returns a copy of m, with no gaps, in either precision.
func CopyAs[To, From Float](m Matrix[From]) Matrix[To] {
	out := Zeros[To](m.Rows, m.Cols)
	Convert(out, m)
	return out
}

// Extent returns the factor's shape, once it is transposed.
func (f Factor[T]) Extent() (rows, cols int) {
	if f.Transposed {
		return f.Cols, f.Rows
	}
	return f.Rows, f.Cols
}

// Part returns the factor's rows × cols block whose first element is (i, j).
func (f Factor[T]) Part(i, j, rows, cols int) Factor[T] {
	if f.Transposed {
		return f.Sub(j, i, cols, rows).T()
	}
	return f.Sub(i, j, rows, cols).N()
}

// ScaledColumns returns a copy of m with each column times its gain.
func (m Matrix[T]) ScaledColumns(gains []T) Matrix[T] {
	scaled := Zeros[T](m.Rows, m.Cols)
	for i := range m.Rows {
		Multiply(scaled.Row(i), m.Row(i), gains)
	}
	return scaled
}
