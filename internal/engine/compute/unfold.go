package compute

import (
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// An Unfolder stores the patches of images as rows, for work that cannot be done a tile at a time.
type Unfolder[T simd.Float] struct {
	Patches[T]
	workers []*worker[T]
}

// eachImage visits each image as one tile, with its rows among patches.
func (u *Unfolder[T]) eachImage(patches []T, visit func(w *worker[T], t tile, rows simd.Matrix[T])) {
	positions, size := u.lines()*u.across(), u.Channels*u.Size[0]*u.Size[1]
	n := parallel.Threads(u.Count, 16*len(patches))
	for len(u.workers) < n {
		u.workers = append(u.workers, &worker[T]{simd: simd.For[T]()})
	}
	parallel.Run(n, u.Count, func(thread, image int) {
		w, t := u.workers[thread], tile{first: image * positions, count: positions}
		w.columns = simd.Reuse(&w.columnsBuffer, size, positions)
		visit(w, t, simd.Dense(patches[t.first*size:], positions, size))
	})
}

// Forward writes the patches of images.
func (u *Unfolder[T]) Forward(patches, images []T) {
	u.Data = images
	u.eachImage(patches, func(w *worker[T], t tile, rows simd.Matrix[T]) {
		u.load(w, t, folding{}, nil)
		w.simd.Transpose(rows, w.columns)
	})
}

// Backward writes the gradient of the images, given that of their patches.
func (u *Unfolder[T]) Backward(grad, upstream []T) {
	u.eachImage(upstream, func(w *worker[T], t tile, rows simd.Matrix[T]) {
		w.simd.Transpose(w.columns, rows)
		u.unload(w, t, folding{}, w.columns, grad)
	})
}
