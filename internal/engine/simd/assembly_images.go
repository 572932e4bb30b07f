//go:build (amd64 || arm64) && !purego

package simd

func (r *assembly[T]) Homogeneous(value, slope, src, lengths, inverses []T) {
	n, rows := len(src), len(lengths)
	if cols := n / rows; cols == r.whole(cols) {
		r.homogeneous(rows, cols, first(value, n), first(slope, n), &src[0], &lengths[0], first(inverses, rows))
		return
	}
	r.narrower.Homogeneous(value, slope, src, lengths, inverses)
}

// sizes returns the number of pooled elements, and how far the two lines reach.
func (s Squares) sizes() (pooled, whole int) { return s.Count * s.Depth, s.Down + 2*s.Count*s.Depth }

func (r *assembly[T]) Pool(value, slope, winner, values, slopes []T, s Squares) {
	if s.Depth != r.whole(s.Depth) {
		r.narrower.Pool(value, slope, winner, values, slopes, s)
		return
	}
	n, whole := s.sizes()
	r.pool(s.Count, s.Depth, first(value, n), first(slope, n), first(winner, n),
		first(values, whole), first(slopes, whole), s.Depth*Size[T](), s.Down*Size[T]())
}

func (r *assembly[T]) Unpool(dst, src, winner []T, s Squares) {
	if s.Depth != r.whole(s.Depth) {
		r.narrower.Unpool(dst, src, winner, s)
		return
	}
	n, whole := s.sizes()
	r.unpool(s.Count, s.Depth, first(dst, whole), first(src, n), first(winner, n), s.Depth*Size[T](), s.Down*Size[T]())
}
