package compute

import "github.com/mercer/mercer/internal/engine/simd"

// loneCenters is the number of centres from which a single row is worth a path of its own.
const loneCenters = 1024

// SuitsLone reports whether [Pairs.ExpandLone] applies, and is faster than a forward pass, for one row.
func (p *Pairs[T]) SuitsLone() bool { return p.Map.radial && p.Centers.points.Rows >= loneCenters }

// ExpandLone sets out = K(row, centres)·weights. A forward pass runs its vectors along the rows, so it would map a
// whole vector for each centre. Here they run along the centres. No backward pass may follow.
func (p *Pairs[T]) ExpandLone(out, row []T, weights simd.Matrix[T]) {
	p.run(1, 0, func(w *worker[T], _ int) {
		r, c := w.simd, p.Centers
		centred, difference := simd.Resize(&w.rowsBuffer, len(row)), simd.Resize(&w.flipped, len(row))
		r.Combine(centred, 1, row, -1, c.origin)
		norm, sums := r.Dot(centred, centred), simd.Dense(out, 1, len(out))
		for first := 0; first < c.points.Rows; first += loneCenters {
			values := simd.Resize(&w.args, min(loneCenters, c.points.Rows-first))
			for i := range values {
				center, norms := c.points.Row(first+i), norm+c.norms[first+i]
				if values[i] = norms - 2*r.Dot(centred, center); values[i] <= norms/1024 { // too many digits were lost
					r.Combine(difference, 1, centred, -1, center)
					values[i] = r.Dot(difference, difference)
				}
			}
			p.Map.Apply(values, simd.Resize(&w.spare, len(values)), values, false)
			r.Product(sums, simd.Dense(values, 1, len(values)).N(), weights.Band(first, len(values)), first > 0)
		}
	})
}
