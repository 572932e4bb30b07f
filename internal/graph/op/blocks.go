package op

import (
	"fmt"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// blockwise runs a function of two matrices on each block of their rows. A thread has one instance of it for all its
// blocks, so the backward pass repeats each one's forward pass.
func blockwise[T simd.Float, S any](one constructor[T, S], blocks int) constructor[T, S] {
	return func(shapes []tensor.Shape, s S) function[T] {
		n, m, dims := shapes[0][0]/blocks, shapes[1][0]/blocks, shapes[0][1]
		type worker struct {
			function[T]
			in, grads [][]T
			out       []T
		}
		var workers []worker
		each := func(in [][]T, visit func(w worker, block int)) {
			threads, work := 1, (n*m+64)*(dims+compute.MapCost+parallel.ElementCost)
			if parallel.Threads(2, work) == 1 { // a large block takes all the threads itself
				threads = parallel.Threads(blocks, blocks*work)
			}
			for len(workers) < threads {
				workers = append(workers, worker{one([]tensor.Shape{{n, dims}, {m, dims}}, s), make([][]T, len(in)), make([][]T, len(in)), make([]T, n*m)})
			}
			parallel.Run(threads, blocks, func(thread, block int) {
				cut(workers[thread].in, in, block, blocks)
				visit(workers[thread], block)
			})
		}
		return function[T]{
			func(_ pass, in [][]T, out []T) {
				each(in, func(w worker, block int) { w.forward(pass{}, w.in, rowsOf(out, blocks).Row(block)) })
			},
			func(in [][]T, upstream []T, grads [][]T) {
				each(in, func(w worker, block int) {
					cut(w.grads, grads, block, blocks)
					w.forward(pass{backwardFollows: true}, w.in, w.out)
					w.backward(w.in, rowsOf(upstream, blocks).Row(block), w.grads)
				})
			},
		}
	}
}

// cut sets each of parts to one block of the whole, unless that is nil.
func cut[T simd.Float](parts, wholes [][]T, block, blocks int) {
	for i, whole := range wholes {
		if parts[i] = nil; whole != nil {
			parts[i] = rowsOf(whole, blocks).Row(block)
		}
	}
}

// perBlock makes a definition run on each of some blocks, unless there is one.
func (d definition[S]) perBlock(blocks int) definition[S] {
	if blocks > 1 {
		d.name, d.single, d.double = fmt.Sprint(d.name, " of ", blocks, " blocks"), blockwise(d.single, blocks), blockwise(d.double, blocks)
	}
	return d
}
