package conv

import "github.com/mercer/mercer/internal/engine/simd"

// A worker is one thread's group of images, and its buffers.
type worker[T simd.Float] struct {
	simd                         simd.Routines[T]
	firstImage                   int
	x, xGrad                     sheet[T]
	forX, forFilters, forLengths bool
	bankGrad                     bank[T]
	factor                       T
	lengths, biasGrad            []T

	xBuffer, xGradBuffer, result, products, spare, pooled []T
	inPoints, outPoints, half, flipped, padded            []T
	slopes, winners, inverses, sums, squares, ones        []T
}

// widened views scratch as a group's NCHW images with padded channels, one to a row.
func (w *worker[T]) widened() simd.Matrix[T] {
	return simd.Reuse(&w.spare, w.x.Count, w.x.Channels*w.x.Height*w.x.Width)
}

func (w *worker[T]) loadX(l layout[T], images []T, some span) {
	if len(images) < len(w.x.data) {
		wide, size := w.widened(), len(images)/w.x.Count
		w.simd.Copy(wide.Left(size), simd.Dense(images, wide.Rows, size))
		wide.ClearFrom(size)
		images = wide.Data
	}
	l.load(w, w.x, images, some)
}

func (w *worker[T]) clearXGrad() {
	w.xGrad = newSheet(&w.xGradBuffer, w.x.Images)
	clear(w.xGrad.data)
}

func (w *worker[T]) storeXGrad(l layout[T], grad []T) {
	if len(grad) == len(w.xGrad.data) {
		l.store(w, w.xGrad, grad, w.x.whole())
		return
	}
	wide, size := w.widened(), len(grad)/w.x.Count
	l.store(w, w.xGrad, wide.Data, w.x.whole())
	w.simd.Copy(simd.Dense(grad, wide.Rows, size), wide.Left(size))
}

func (w *worker[T]) rowOfOnes(n int) simd.Factor[T] {
	return simd.Dense(simd.Ones(&w.ones, n), 1, n).N()
}
