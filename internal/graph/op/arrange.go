package op

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Flatten makes each row a vector. Unlike gorgonia.Reshape it copies, so that what follows cannot overwrite x.
func Flatten(x *gorgonia.Node) (*gorgonia.Node, error) {
	if x.Dims() == 2 {
		return x, nil
	}
	return Reshape(x, x.Shape()[0], dense.Size(x.Shape()[1:]))
}

// Reshape copies x into another shape of the same size.
func Reshape(x *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	return Primitive(KindReshape, shape...).Apply(x)
}

func reshapedShape(f Form, in []tensor.Shape) tensor.Shape {
	require(dense.Size(f.Ints) == dense.Size(in[0]))
	return f.Ints
}

func newReshape[T simd.Float]([]tensor.Shape, Form) function[T] {
	same := func(dst, src []T) { copy(dst, src) }
	return withTranspose(same, same)
}

func broadcastShape(f Form, in []tensor.Shape) tensor.Shape {
	require(slices.Equal(zippedShape(f, []tensor.Shape{in[0], f.Ints}), f.Ints))
	return f.Ints
}

// newBroadcast is the transpose of a sum.
func newBroadcast[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	spread, sums := reading(f.Ints, elementwise.Strides(shapes[0])), summer[T](shapes[0], f.Ints)
	return withTranspose(func(out, x []T) { elementwise.Copy(out, x, spread) }, func(grad, upstream []T) { sums.Sum(grad, upstream, 1) })
}

// reading returns the walk that fills an array of some shape from one that has other strides.
func reading(shape, strides []int) elementwise.Walk {
	return elementwise.NewWalk(shape, elementwise.Strides(shape), strides)
}

func transposedShape(f Form, in []tensor.Shape) tensor.Shape {
	require(slices.Equal(slices.Sorted(slices.Values(f.Ints)), dense.Indices(len(in[0]))))
	return dense.Pick(in[0], f.Ints)
}

func newTranspose[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	result, back := transposedShape(f, shapes), make([]int, len(f.Ints))
	for axis, stride := range elementwise.Strides(result) {
		back[f.Ints[axis]] = stride
	}
	forward, backward := reading(result, dense.Pick(elementwise.Strides(shapes[0]), f.Ints)), reading(shapes[0], back)
	return withTranspose(
		func(out, x []T) { elementwise.Copy(out, x, forward) },
		func(grad, upstream []T) { elementwise.Copy(grad, upstream, backward) },
	)
}

func slicedShape(f Form, in []tensor.Shape) tensor.Shape {
	axis, start, count, step := f.Ints[0], f.Ints[1], f.Ints[2], f.Ints[3]
	require(start >= 0 && step > 0 && start < in[0][axis] && count <= simd.CeilDiv(in[0][axis]-start, step))
	return resized(in[0], axis, count)
}

// sliceCopies returns the functions that copy a slice out of an array of some shape, and into one.
func sliceCopies[T simd.Float](whole tensor.Shape, axis, start, count, step int) (out, in func(dst, src []T)) {
	part, strides := resized(whole, axis, count), elementwise.Strides(whole)
	first := start * strides[axis]
	strides[axis] *= step
	reads, writes := reading(part, strides), elementwise.NewWalk(part, strides, elementwise.Strides(part))
	return func(dst, src []T) { elementwise.Copy(dst, src[first:], reads) }, func(dst, src []T) { elementwise.Copy(dst[first:], src, writes) }
}

func newSlice[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	out, in := sliceCopies[T](shapes[0], f.Ints[0], f.Ints[1], f.Ints[2], f.Ints[3])
	return withTranspose(out, func(grad, upstream []T) {
		clear(grad)
		in(grad, upstream)
	})
}

// Concat joins nodes along their second axis.
func Concat(parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	return Primitive(KindConcat, 1).Apply(parts...)
}

func joinedShape(f Form, in []tensor.Shape) tensor.Shape {
	axis, length := f.Ints[0], 0
	for _, part := range in {
		require(slices.Equal(resized(part, axis, 0), resized(in[0], axis, 0)))
		length += part[axis]
	}
	return resized(in[0], axis, length)
}

func newConcat[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	takes, puts := make([]func(dst, src []T), len(shapes)), make([]func(dst, src []T), len(shapes))
	result, axis, start := joinedShape(f, shapes), f.Ints[0], 0
	for i, part := range shapes {
		takes[i], puts[i] = sliceCopies[T](result, axis, start, part[axis], 1)
		start += part[axis]
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			for i, put := range puts {
				put(out, in[i])
			}
		},
		func(_ [][]T, upstream []T, grads [][]T) {
			for i, grad := range grads {
				if grad != nil {
					takes[i](grad, upstream)
				}
			}
		},
	}
}

func gatheredShape(f Form, in []tensor.Shape) tensor.Shape {
	return slices.Concat(in[0][:f.Ints[0]], in[1], in[0][f.Ints[0]+1:])
}

// eachPicked visits the parts of a table that some indices pick, each with its place in the result.
func eachPicked[T simd.Float, I simd.Float | int](s elementwise.Channels, indices []I, table, picked []T, visit func(table, picked []T)) {
	for outer := range s.Count {
		for _, index := range indices {
			if inside := index >= 0 && index < I(s.Channels); !inside {
				panic(failure{errors.Errorf("an index is %v, but must be from 0 to %d", index, s.Channels-1)})
			}
			visit(table[(outer*s.Channels+int(index))*s.Positions:][:s.Positions], picked[:s.Positions])
			picked = picked[s.Positions:]
		}
	}
}

// gathering returns the function that picks along an axis of its first input.
func gathering[T simd.Float, I simd.Float | int](s elementwise.Channels, indices func(in [][]T) []I) function[T] {
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			eachPicked(s, indices(in), in[0], out, func(table, picked []T) { copy(picked, table) })
		},
		func(in [][]T, upstream []T, grads [][]T) {
			clear(grads[0])
			eachPicked(s, indices(in), grads[0], upstream, simd.Accumulate[T])
		},
	}
}

func newGather[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	return gathering(around(shapes[0], f.Ints[0]), func(in [][]T) []T { return in[1] })
}

// Select returns some rows of x.
func Select(x *gorgonia.Node, rows []int) (*gorgonia.Node, error) {
	return define("Select", rows, newSelect[float32], newSelect[float64]).apply(dense.Batch(len(rows), x.Shape()[1:]), x)
}

func newSelect[T simd.Float](shapes []tensor.Shape, rows []int) function[T] {
	return gathering(around(shapes[0], 0), func([][]T) []int { return rows })
}

// Where takes each row from a if any value in that row of condition is above 0, and otherwise from b.
func Where(a, b, condition *gorgonia.Node) (*gorgonia.Node, error) {
	return define(KindWhere, none{}, newWhere[float32], newWhere[float64]).with(traits{targets: 1}).apply(a.Shape(), a, b, condition)
}

func newWhere[T simd.Float](shapes []tensor.Shape, _ none) function[T] {
	n := shapes[0][0]
	source := func(condition []T, row int) int {
		if slices.Max(rowsOf(condition, n).Row(row)) > 0 {
			return 0
		}
		return 1
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			for i := range n {
				copy(rowsOf(out, n).Row(i), rowsOf(in[source(in[2], i)], n).Row(i))
			}
		},
		func(in [][]T, upstream []T, grads [][]T) {
			clear(grads[0])
			clear(grads[1])
			for i := range n {
				if grad := grads[source(in[2], i)]; grad != nil {
					copy(rowsOf(grad, n).Row(i), rowsOf(upstream, n).Row(i))
				}
			}
		},
	}
}
