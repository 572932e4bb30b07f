package compute

import "github.com/mercer/mercer/internal/engine/simd"

// A folding lets a source pack only one line of each patch: the line below it is the same
// line of the patch below, which lies step columns further on in the packed tile. The product is then
// a sum over those lines, the folds, and the centres have their elements sorted by fold.
// The zero value packs rows whole.
type folding struct {
	shifts int // one fewer than the folds
	line   int // elements in a line of one channel
	step   int
}

// overhang is how many columns a packed tile has beyond its own.
func (f folding) overhang() int { return f.shifts * f.step }

// depth returns how many of a row's elements are packed.
func (f folding) depth(dims int) int { return dims / (f.shifts + 1) }

// each visits the folds: their first element in a sorted centre, their number
// of elements, and their first packed column. The last also has what follows dims, up to total.
func (f folding) each(dims, total int, visit func(first, count, column int)) {
	depth := f.depth(dims)
	for fold := range f.shifts {
		visit(fold*depth, depth, fold*f.step)
	}
	visit(f.shifts*depth, total-f.shifts*depth, f.overhang())
}

// regroup copies src to dst, having read each row's first dims elements as a matrix of runs with this many columns, and transposed it.
func regroup[T simd.Float](dst, src simd.Matrix[T], dims, run, columns int) {
	for i := range src.Rows {
		to, from := dst.Row(i), src.Row(i)
		for column := range columns {
			for at := column * run; at < dims; at += columns * run {
				to = to[copy(to, from[at:at+run]):]
			}
		}
		copy(to, from[dims:])
	}
}

// fold asks the source how it folds, and sorts the centres to match.
func (p *Pairs[T]) fold() {
	c := p.Centers
	p.folding, p.points = folding{}, c.points
	if !p.Map.radial { // a distance needs each row's own norm
		p.folding = p.Source.fold()
	}
	if p.shifts > 0 {
		p.points = simd.Reuse(&p.sorted, c.points.Rows, c.points.Cols)
		regroup(p.points, c.points, c.dims, p.line, p.shifts+1)
	}
}

// unfold returns the gradients of some sorted centres in the centres' own order.
func (p *Pairs[T]) unfold(grads simd.Matrix[T], first int) simd.Matrix[T] {
	if p.shifts == 0 {
		return grads
	}
	dims := p.Centers.dims
	unsorted := simd.Dense(p.unsorted[first*dims:], grads.Rows, dims)
	regroup(unsorted, grads.Left(dims), dims, p.line, p.depth(dims)/p.line)
	return unsorted
}
