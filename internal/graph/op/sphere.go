package op

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ManyFeatures is where a row's direction says enough about it.
const ManyFeatures = 16

// SphereGain is the factor on an expansion on the sphere. It is larger for a kernel whose values differ less there.
func SphereGain(k kernel.Kernel) float64 {
	if kernel.Check(k) != nil {
		return 1 // the layer reports it
	}
	same, unrelated := 0.0, 2.0
	peak, _ := k.At(same)
	typical, _ := k.At(unrelated)
	return 4.5 / (peak - typical)
}

// SphereFourierGain is SphereGain for q random features. Each is 1/√q in size, where a kernel value differs
// from its row's mean by about a tenth.
func SphereFourierGain(k kernel.Kernel, q int) float64 {
	return SphereGain(k) * math.Sqrt(float64(q)) / 10
}

// OntoSphere appends lift to each row of x less origin, and brings the result to length 1.
// With [ManyFeatures] it first takes out the row's own mean. Origin and lift have no gradient.
//
//	x (n, d), origin (d), lift (1) → (n, d + 1)
func OntoSphere(x, origin, lift *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindSphere, none{}, newSphere[float32], newSphere[float64]).
		with(traits{targets: 2}).apply(tensor.Shape{x.Shape()[0], x.Shape()[1] + 1}, x, origin, lift)
}

func newSphere[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	r, n, features := simd.For[T](), shapes[0][0], shapes[0][1]
	ones, scratch := slices.Repeat([]T{1}, features), make([]T, features+1)
	centre := func(row []T) {
		if features >= ManyFeatures {
			r.Affine(row, row, r.Dot(row, ones)/T(features), 1, 0)
		}
	}
	// project writes row i's point on the sphere, and returns 1 over the length that it had.
	project := func(unit []T, in [][]T, i int) T {
		r.Combine(unit[:features], 1, rowsOf(in[0], n).Row(i), -1, in[1])
		centre(unit[:features])
		unit[features] = in[2][0]
		inverse := T(1 / math.Sqrt(float64(r.Dot(unit, unit))))
		r.Affine(unit, unit, 0, inverse, 0)
		return inverse
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			for i := range n {
				project(rowsOf(out, n).Row(i), in, i)
			}
		},
		func(in [][]T, upstream []T, grads [][]T) {
			for i := range n {
				inverse := project(scratch, in, i)
				grad, up := rowsOf(grads[0], n).Row(i), rowsOf(upstream, n).Row(i)
				r.Combine(grad, inverse, up, -inverse*r.Dot(up, scratch), scratch)
				centre(grad)
			}
		},
	}
}

// CentreColumns returns gain times a matrix, less the mean of each of its columns.
func CentreColumns(x *gorgonia.Node, gain float64) (*gorgonia.Node, error) {
	return define("CentreColumns", gain, newCentred[float32], newCentred[float64]).apply(x.Shape(), x)
}

func newCentred[T simd.Float](shapes []tensor.Shape, gain float64) function[T] {
	r, n, means := simd.For[T](), shapes[0][0], make([]T, dense.Size(shapes[0][1:]))
	centre := func(dst, src []T) {
		clear(means)
		for i := range n {
			r.Combine(means, 1, means, 1/T(n), rowsOf(src, n).Row(i))
		}
		for i := range n {
			r.Combine(rowsOf(dst, n).Row(i), T(gain), rowsOf(src, n).Row(i), -T(gain), means)
		}
	}
	return withTranspose(centre, centre) // the map is symmetric
}
