//go:build (amd64 || arm64) && !purego

package simd

// assembly wraps one table of generated routines. It checks every bound before the
// assembly runs, and hands whatever does not fill a vector to narrower routines.
type assembly[T Float] struct {
	name     string
	lanes    int
	tile     int
	narrower Routines[T]

	strip     func(strips, rows, cols, depth int, a *T, aRow, aCol int, b *T, bRow int, c *T, cRow, keep, lead, pace, walk int)
	transpose func(rows, cols int, dst *T, dstRow int, src *T, srcRow int, next *T, lead int)
	copyRows  func(rows, body, last int, dst *T, dstRow int, src *T, srcRow int)
	addRows   func(rows, body, last int, dst *T, dstRow int, src *T, srcRow int)
	gather    tapRoutine[T]
	scatter   tapRoutine[T]
	center    func(rows, cols int, dst *T, dstRow int, src *T, srcRow int, origin, norms *T)
	distances func(rows, cols int, s *T, sRow int, rowNorms, colNorms, near *T, tolerance T)
	weigh     func(rows, cols int, w, slope *T, wRow int, rowSums, colSums *T, factor T)
	dot       func(n int, x, y *T) T
	combine   func(n int, dst, x, y *T, a, b T)
	multiply  func(n int, dst, x, y *T)
	affine    func(n int, dst, x *T, shift, scale, bias T)
	gate      func(n int, dst, src, x *T)
	adam      func(n int, w, grad, mean, square *T, beta1, gain1, beta2, gain2, step, epsilon, shrink, least, leastSquare T)
	unpack    func(n int, high, low, src *T)
	gaussian  func(n int, value, src *T, scale, floor T)
	matern    func(n int, value, slope, src *T, scale, floor, v1, v2, s0, s1, inverse T)
	power     func(n int, value, slope, src *T, steps int, scale, offset T)
	cos       func(n int, value, src *T, amplitude T)
	sincos    func(n int, value, slope, src *T, amplitude T)
	spin      func(n int)

	homogeneous func(rows, cols int, value, slope, src, lengths, inverses *T)
	pool        func(rows, cols int, value, slope, winner, values, slopes *T, right, down int)
	unpool      func(rows, cols int, dst, src, winner *T, right, down int)
}

type tapRoutine[T Float] func(taps, rows, body, last int, packed, image *T, offsets *int, tapRow, packedRow, imageRow int)

// under puts a pair of tables at the head of the list.
func (p paths) under(single assembly[float32], double assembly[float64]) paths {
	single.narrower, double.narrower = p.single[0], p.double[0]
	return paths{append([]Routines[float32]{&single}, p.single...), append([]Routines[float64]{&double}, p.double...)}
}

// first returns a pointer to s, which must hold n > 0 elements.
func first[T Float](s []T, n int) *T {
	_ = s[n-1]
	return &s[0]
}

// corner returns a pointer to m, which must hold rows × cols elements, and its stride in bytes.
func corner[T Float](m Matrix[T], rows, cols int) (*T, int) {
	return first(m.Data, (rows-1)*m.Stride+cols), m.Stride * Size[T]()
}

func (r *assembly[T]) Name() string  { return r.name }
func (r *assembly[T]) Lanes() int    { return r.lanes }
func (r *assembly[T]) TileCols() int { return r.tile }

// whole rounds n down to whole vectors.
func (r *assembly[T]) whole(n int) int { return n &^ (r.lanes - 1) }

// stripRows is the height of the product's register tile.
const stripRows = 6

// readAhead plans the prefetches of a product with this many columns; see strip in the generator. A large factor is mostly
// one of many that lie end to end, so they fetch its next strip or, if it is transposed, the whole of the next factor.
func (r *assembly[T]) readAhead(a Factor[T], cols int) (lead, pace int) {
	const leastSize, unrolled = 4096, 4
	size := a.Rows * a.Stride
	follows := size >= leastSize && a.Stride <= a.Cols+a.Cols/8 && cols >= r.tile && (!a.Transposed || cap(a.Data) >= 2*size)
	switch {
	case !follows:
		return 0, 0
	case !a.Transposed:
		size = 2 * stripRows * a.Stride
	}
	return size * Size[T](), unrolled * stripRows * Size[T]() / (cols / r.tile)
}

// chooseWalk picks one of the product's inner loops, which the generator describes.
func chooseWalk[T Float](a Factor[T], readsAhead bool) int {
	const anyStrides, farRows, alongRows = 0, 1, 2
	const farStride = 512
	switch {
	case !a.Transposed:
		return alongRows
	case a.Stride >= farStride && !readsAhead:
		return farRows
	}
	return anyStrides
}

func (r *assembly[T]) Product(c Matrix[T], a Factor[T], b Matrix[T], keep bool) {
	r.Products(c, a, b, keep, Batch{Count: 1})
}

func (r *assembly[T]) Products(c Matrix[T], a Factor[T], b Matrix[T], keep bool, batch Batch) {
	cols, depth, size := r.whole(c.Cols), b.Rows, Size[T]()
	if c.Rows == 0 || depth == 0 || cols == 0 {
		r.narrower.Products(c, a, b, keep, batch)
		return
	}
	rowStep, colStep := a.steps()
	last := batch.Count - 1
	first(a.Data, last*batch.A+(c.Rows-1)*rowStep+(depth-1)*colStep+1)
	first(b.Data, last*batch.B+(depth-1)*b.Stride+cols)
	first(c.Data, last*batch.C+(c.Rows-1)*c.Stride+cols)
	flag := 0
	if keep {
		flag = 1
	}
	// The rows are shared out evenly, because a strip of one or two has too few sums to hide their latency.
	strips := (c.Rows + stripRows - 1) / stripRows
	height := stripRows
	for height*strips > c.Rows { // cheaper than a division
		height--
	}
	taller := c.Rows - height*strips
	lead, pace := r.readAhead(a, cols)
	walk, lower := chooseWalk(a, lead > 0), taller*(height+1)
	aRow, aCol, bRow, cRow := rowStep*size, colStep*size, b.Stride*size, c.Stride*size
	for i := range batch.Count {
		left, right, out := a.Data[i*batch.A:], &b.Data[i*batch.B], c.Data[i*batch.C:]
		if taller > 0 {
			r.strip(taller, height+1, cols, depth, &left[0], aRow, aCol, right, bRow, &out[0], cRow, flag, lead, pace, walk)
		}
		r.strip(strips-taller, height, cols, depth, &left[lower*rowStep], aRow, aCol, right, bRow, &out[lower*c.Stride], cRow, flag, lead, pace, walk)
	}
	if cols < c.Cols {
		c.Data, b.Data, c.Cols, b.Cols = c.Data[cols:], b.Data[cols:], c.Cols-cols, c.Cols-cols
		r.narrower.Products(c, a, b, keep, batch)
	}
}

func (r *assembly[T]) Transpose(dst, src Matrix[T]) {
	size := Size[T]()
	blockCols := 16 / size
	if src.Rows < r.lanes || src.Cols < blockCols {
		r.narrower.Transpose(dst, src)
		return
	}
	_, toRow := corner(dst, src.Cols, src.Rows)
	_, fromRow := corner(src, src.Rows, src.Cols)
	// The processor cannot foresee so many short runs, so ask for the source's next rows, or for what follows the result.
	next, lead := &src.Data[0], 0
	if src.Stride == src.Cols {
		lead = r.lanes * fromRow
	} else if elements := dst.Rows * dst.Cols; dst.Stride == dst.Cols && cap(dst.Data) >= 2*elements {
		next, lead = &dst.Data[0], elements*size
	}
	for _, rows := range cover(src.Rows, r.lanes) {
		for _, cols := range cover(src.Cols, blockCols) {
			if rows.count > 0 && cols.count > 0 {
				to, from := &dst.Data[cols.first*dst.Stride+rows.first], &src.Data[rows.first*src.Stride+cols.first]
				r.transpose(rows.count, cols.count, to, toRow, from, fromRow, next, lead)
			}
		}
	}
}

type span struct{ first, count int }

// cover cuts n items into whole blocks, and if some are left over, one more block that overlaps those.
func cover(n, block int) [2]span {
	whole := n &^ (block - 1)
	if whole == n {
		return [2]span{{0, n}}
	}
	return [2]span{{0, whole}, {n - block, block}}
}

func (r *assembly[T]) Copy(dst, src Matrix[T]) {
	if !r.move(r.copyRows, dst, src) {
		r.narrower.Copy(dst, src)
	}
}

func (r *assembly[T]) Add(dst, src Matrix[T]) {
	if !r.move(r.addRows, dst, src) {
		r.narrower.Add(dst, src)
	}
}

// move reports whether the rows were long enough for routine.
func (r *assembly[T]) move(routine func(int, int, int, *T, int, *T, int), dst, src Matrix[T]) bool {
	if src.Rows == 0 || src.Cols < r.lanes {
		return false
	}
	to, toRow := corner(dst, src.Rows, src.Cols)
	from, fromRow := corner(src, src.Rows, src.Cols)
	routine(src.Rows, src.Cols-1, (src.Cols-r.lanes)*Size[T](), to, toRow, from, fromRow)
	return true
}

func (r *assembly[T]) Gather(packed Matrix[T], image []T, taps Taps) {
	if !r.moveTaps(r.gather, packed, image, taps) {
		r.narrower.Gather(packed, image, taps)
	}
}

func (r *assembly[T]) Scatter(packed Matrix[T], image []T, taps Taps) {
	if !r.moveTaps(r.scatter, packed, image, taps) {
		r.narrower.Scatter(packed, image, taps)
	}
}

// moveTaps reports whether the lines suited routine.
func (r *assembly[T]) moveTaps(routine tapRoutine[T], packed Matrix[T], image []T, t Taps) bool {
	if t.Across < r.lanes || t.PixelStep != 1 {
		return false
	}
	size := Size[T]()
	data, tapRow := corner(packed, len(t.Offsets), t.Lines*t.Across)
	pixels := first(image, t.Offsets[len(t.Offsets)-1]+(t.Lines-1)*t.LineStep+t.Across)
	routine(len(t.Offsets), t.Lines, t.Across-1, (t.Across-r.lanes)*size, data, pixels, &t.Offsets[0], tapRow, t.Across*size, t.LineStep*size)
	return true
}

// ragged reports whether m is empty or its rows are not whole vectors.
func (r *assembly[T]) ragged(m Matrix[T]) bool {
	return m.Rows == 0 || m.Cols == 0 || m.Cols != r.whole(m.Cols)
}

func (r *assembly[T]) Center(dst, src Matrix[T], origin, norms []T) {
	cols := r.whole(src.Cols)
	if src.Rows > 0 && cols > 0 {
		to, toRow := corner(dst, src.Rows, cols)
		from, fromRow := corner(src, src.Rows, cols)
		r.center(src.Rows, cols, to, toRow, from, fromRow, first(origin, cols), first(norms, src.Rows))
	}
	if rest := src.Cols - cols; rest > 0 {
		r.narrower.Center(dst.Sub(0, cols, src.Rows, rest), src.Sub(0, cols, src.Rows, rest), origin[cols:], norms)
	}
}

func (r *assembly[T]) Distances(s Matrix[T], rowNorms, colNorms, near []T, tolerance T) {
	if r.ragged(s) {
		r.narrower.Distances(s, rowNorms, colNorms, near, tolerance)
		return
	}
	data, stride := corner(s, s.Rows, s.Cols)
	r.distances(s.Rows, s.Cols, data, stride, first(rowNorms, s.Rows), first(colNorms, s.Cols), first(near, s.Rows), tolerance)
}

func (r *assembly[T]) Weigh(w Matrix[T], slope, rowSums, colSums []T, factor T) {
	if r.ragged(w) {
		r.narrower.Weigh(w, slope, rowSums, colSums, factor)
		return
	}
	data, stride := corner(w, w.Rows, w.Cols)
	slopes := first(slope, (w.Rows-1)*w.Stride+w.Cols)
	r.weigh(w.Rows, w.Cols, data, slopes, stride, first(rowSums, w.Rows), first(colSums, w.Cols), factor)
}

func (r *assembly[T]) Dot(x, y []T) (sum T) {
	n := r.whole(len(x))
	if n > 0 {
		sum = r.dot(n, &x[0], first(y, n))
	}
	if n < len(x) {
		sum += r.narrower.Dot(x[n:], y[n:])
	}
	return sum
}

func (r *assembly[T]) Combine(dst []T, a T, x []T, b T, y []T) {
	n := r.whole(len(dst))
	if n > 0 {
		r.combine(n, &dst[0], first(x, n), first(y, n), a, b)
	}
	if n < len(dst) {
		r.narrower.Combine(dst[n:], a, x[n:], b, y[n:])
	}
}

func (r *assembly[T]) Multiply(dst, x, y []T) {
	n := r.whole(len(dst))
	if n > 0 {
		r.multiply(n, &dst[0], first(x, n), first(y, n))
	}
	if n < len(dst) {
		r.narrower.Multiply(dst[n:], x[n:], y[n:])
	}
}

func (r *assembly[T]) Affine(dst, x []T, shift, scale, bias T) {
	n := r.whole(len(x))
	if n > 0 {
		r.affine(n, first(dst, n), &x[0], shift, scale, bias)
	}
	if n < len(x) {
		r.narrower.Affine(dst[n:], x[n:], shift, scale, bias)
	}
}

func (r *assembly[T]) Gate(dst, src, x []T) {
	n := r.whole(len(x))
	if n > 0 {
		r.gate(n, first(dst, n), first(src, n), &x[0])
	}
	r.narrower.Gate(dst[n:], src[n:], x[n:])
}

func (r *assembly[T]) Adam(w, grad, mean, square []T, c Adam[T]) {
	n := r.whole(len(grad))
	if n > 0 {
		least, leastSquare := negligible[T]()
		r.adam(n, first(w, n), &grad[0], first(mean, n), first(square, n), c.Beta1, 1-c.Beta1, c.Beta2, 1-c.Beta2, c.Step, c.Epsilon, c.Shrink, least, leastSquare)
	}
	r.narrower.Adam(w[n:], grad[n:], mean[n:], square[n:], c)
}

func (r *assembly[T]) Unpack(high, low, src []T) {
	n := r.whole(len(src))
	if n > 0 {
		r.unpack(n, first(high, n), first(low, n), &src[0])
	}
	r.narrower.Unpack(high[n:], low[n:], src[n:])
}

func (r *assembly[T]) Gaussian(value, src []T, scale T) {
	n := r.whole(len(src))
	if n > 0 {
		r.gaussian(n, first(value, n), &src[0], scale, floor[T]())
	}
	r.narrower.Gaussian(value[n:], src[n:], scale)
}

func (r *assembly[T]) Matern(value, slope, src []T, m Matern[T]) {
	n := r.whole(len(src))
	if n > 0 {
		r.matern(n, first(value, n), first(slope, n), &src[0], m.Scale, floor[T](), m.V1, m.V2, m.S0, m.S1, m.Inverse)
	}
	r.narrower.Matern(value[n:], slope[n:], src[n:], m)
}

func (r *assembly[T]) Power(value, slope, src []T, scale, offset T, degree int) {
	n := r.whole(len(src))
	if n > 0 {
		r.power(n, first(value, n), first(slope, n), &src[0], degree-1, scale, offset)
	}
	r.narrower.Power(value[n:], slope[n:], src[n:], scale, offset, degree)
}

func (r *assembly[T]) Cos(value, src []T, amplitude T) {
	n := r.whole(len(src))
	if n > 0 {
		r.cos(n, first(value, n), &src[0], amplitude)
	}
	r.narrower.Cos(value[n:], src[n:], amplitude)
}

func (r *assembly[T]) SinCos(value, slope, src []T, amplitude T) {
	n := r.whole(len(src))
	if n > 0 {
		r.sincos(n, first(value, n), first(slope, n), &src[0], amplitude)
	}
	r.narrower.SinCos(value[n:], slope[n:], src[n:], amplitude)
}

func (r *assembly[T]) Spin(rounds int) int {
	r.spin(rounds)
	return 12 * r.lanes * rounds
}
