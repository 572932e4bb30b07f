package conv

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
)

// LengthFloor is added to a patch's mean square, so that an empty patch has a length too.
const LengthFloor = 0.01

// measure sets w.lengths, and w.inverses to their reciprocals. They are the length of each patch of some NCHW images, in the order of a sheet's rows.
func (c *Convolver[T]) measure(w *worker[T], images []T) {
	pixels, count := c.Height*c.Width, w.x.Count
	byImage, squares := simd.Reuse(&w.sums, count, pixels), simd.Reuse(&w.spare, c.Channels, pixels)
	for i := range count {
		image := images[i*len(squares.Data):]
		w.simd.Multiply(squares.Data, image, image)
		w.simd.Product(byImage.Band(i, 1), w.rowOfOnes(c.Channels), squares, false)
	}
	byPixel := simd.Reuse(&w.squares, pixels, count)
	w.simd.Transpose(byPixel, byImage)

	patches := c.products(count).Elements() / c.Outputs
	lengths, inverses := simd.Resize(&w.lengths, patches), simd.Resize(&w.inverses, patches)
	clear(lengths)
	eachRun(c.Window, w.x.Images, c.products(count), 0, func(r run) { simd.Accumulate(lengths[r.out:][:r.rows], byPixel.Data[r.in:]) })
	w.simd.Affine(lengths, lengths, 0, 1/T(c.patchSize()), LengthFloor)
	for i, square := range lengths {
		lengths[i] = T(math.Sqrt(float64(square)))
		inverses[i] = 1 / lengths[i]
	}
}

// spreadLengthsGrad adds to w.xGrad what reaches the pixels through the lengths. It spoils grad.
func (c *Convolver[T]) spreadLengthsGrad(w *worker[T], grad, inverses []T) {
	x, xGrad := w.x.rows(), w.xGrad.rows()
	w.simd.Multiply(grad, grad, inverses)
	factors := simd.Resize(&w.squares, x.Rows)
	clear(factors)
	eachRun(c.Window, w.x.Images, c.products(w.x.Count), 0, func(r run) { simd.Accumulate(factors[r.in:][:r.rows], grad[r.out:]) })
	mean := 1 / T(c.patchSize())
	for i, factor := range factors {
		w.simd.Combine(xGrad.Row(i), 1, xGrad.Row(i), factor*mean, x.Row(i))
	}
}
