package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// These primitives work element by element.

func newRectify[T simd.Float](_ []tensor.Shape, f Form) function[T] {
	leak := T(f.Numbers[0])
	return unary(
		func(out, x []T) { elementwise.Rectify(out, x, x, leak) },
		func(grad, x, upstream []T) { elementwise.Rectify(grad, upstream, x, leak) },
	)
}

func newUnary[T simd.Float](_ []tensor.Shape, form Form) function[T] {
	f := elementwise.Unaries[form.Kind]
	apply := func(dst, slopes, x []T) { elementwise.Map(dst, slopes, x, f) }
	if tanh := form.Kind == "tanh"; tanh || form.Kind == "sigmoid" {
		apply = func(dst, slopes, x []T) { elementwise.Squash(dst, slopes, x, tanh) }
	}
	var slopes []T
	return function[T]{
		func(p pass, in [][]T, out []T) {
			if f.Slope != nil && (p.backwardFollows || slopes != nil) {
				simd.Resize(&slopes, len(out))
			}
			apply(out, slopes, in[0])
		},
		func(in [][]T, upstream []T, grads [][]T) {
			if slopes == nil { // the Lisp machine gives no notice of its first backward pass
				apply(grads[0], simd.Resize(&slopes, len(upstream)), in[0])
			}
			elementwise.Multiply(grads[0], upstream, slopes)
		},
	}
}

func zippedShape(_ Form, in []tensor.Shape) tensor.Shape {
	require(len(in[0]) == len(in[1]))
	result := slices.Clone(in[0])
	for axis, length := range in[1] {
		require(length == result[axis] || min(length, result[axis]) == 1)
		result[axis] = max(length, result[axis])
	}
	return result
}

// zip returns the walk over the result of two inputs, and over them.
func zip(a, b tensor.Shape) elementwise.Walk {
	result := zippedShape(Form{}, []tensor.Shape{a, b})
	return elementwise.NewWalk(result, elementwise.Strides(result), elementwise.Strides(a), elementwise.Strides(b))
}

// summer returns what sums an array over the axes that have length 1 in another shape.
func summer[T simd.Float](to, from tensor.Shape) *elementwise.Summer[T] {
	return &elementwise.Summer[T]{Walk: elementwise.NewWalk(from, elementwise.Strides(to), elementwise.Strides(from))}
}

func newBinary[T simd.Float](shapes []tensor.Shape, form Form) function[T] {
	result, f := zippedShape(form, shapes), elementwise.Binaries[form.Kind]
	walk, signs := zip(shapes[0], shapes[1]), [2]T{1, 1}
	withOther := [2]elementwise.Walk{zip(result, shapes[1]), zip(result, shapes[0])}
	sums := [2]*elementwise.Summer[T]{summer[T](shapes[0], result), summer[T](shapes[1], result)}
	if form.Kind == KindSubtract {
		signs[1] = -1
	}
	forward := func(_ pass, in [][]T, out []T) {
		switch form.Kind {
		case KindAdd, KindSubtract:
			elementwise.ZipSum(out, in[0], in[1], walk, signs[1])
		case KindMultiply:
			elementwise.ZipProduct(out, in[0], in[1], walk)
		default:
			elementwise.Zip(out, in[0], in[1], walk, f.Value)
		}
	}
	var spare []T
	backward := func(i int, in [][]T, upstream, grad []T) {
		if form.Kind == KindAdd || form.Kind == KindSubtract {
			sums[i].Sum(grad, upstream, signs[i])
			return
		}
		whole := grad // the gradient of the input once it is broadcast
		if len(grad) < dense.Size(result) {
			whole = simd.Resize(&spare, len(upstream))
			defer sums[i].Sum(grad, whole, 1)
		}
		if form.Kind == KindMultiply {
			elementwise.ZipProduct(whole, upstream, in[1-i], withOther[i])
			return
		}
		elementwise.Zip(whole, in[0], in[1], walk, f.Slopes[i])
		elementwise.Multiply(whole, whole, upstream)
	}
	return function[T]{forward, func(in [][]T, upstream []T, grads [][]T) {
		for i, grad := range grads {
			if grad != nil {
				backward(i, in, upstream, grad)
			}
		}
	}}
}
