package op

import (
	"math"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// These primitives look along whole axes.

func reducedShape(f Form, in []tensor.Shape) tensor.Shape {
	result := in[0]
	for _, axis := range f.Ints {
		result = resized(result, axis, 1)
	}
	return result
}

func newSum[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	result, scale := reducedShape(f, shapes), T(1)
	if f.Kind == KindMean {
		scale = T(dense.Size(result)) / T(dense.Size(shapes[0]))
	}
	sums, spread, scaled := summer[T](result, shapes[0]), reading(shapes[0], elementwise.Strides(result)), []T(nil)
	return withTranspose(
		func(out, x []T) { sums.Sum(out, x, scale) },
		func(grad, upstream []T) {
			simd.For[T]().Affine(simd.Resize(&scaled, len(upstream)), upstream, 0, scale, 0)
			elementwise.Copy(grad, scaled, spread)
		},
	)
}

// newMax gives the whole gradient to each element that ties for the maximum, as Gorgonia does.
func newMax[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	result := reducedShape(f, shapes)
	few, all := elementwise.Strides(result), elementwise.Strides(shapes[0])
	gather, spread, tops := elementwise.NewWalk(shapes[0], few, few, all), zip(shapes[0], result), make([]T, dense.Size(result))
	return unary(
		func(out, x []T) {
			for i := range tops {
				tops[i] = T(math.Inf(-1))
			}
			elementwise.Zip(tops, tops, x, gather, math.Max)
			copy(out, tops)
		},
		func(grad, x, upstream []T) {
			elementwise.Zip(grad, x, tops, spread, elementwise.Binaries["equal"].Value)
			elementwise.ZipProduct(grad, grad, upstream, spread)
		},
	)
}

func softmaxShape(f Form, in []tensor.Shape) tensor.Shape {
	require(in[0][f.Ints[0]] > 0)
	return in[0]
}

func newSoftmax[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	softmax := &elementwise.Softmax[T]{Shape: around(shapes[0], f.Ints[0]), Log: f.Kind == KindLogSoftmax}
	return withTranspose(softmax.Forward, softmax.Backward)
}
