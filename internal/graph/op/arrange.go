package op

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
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
func Reshape(x *gorgonia.Node, shape ...int) (*gorgonia.Node, error) { return join(1, shape, x) }

// SwapAxes reads x as (count, rows, cols), swaps the last two axes, and gives the result a shape.
func SwapAxes(x *gorgonia.Node, rows, cols int, shape ...int) (*gorgonia.Node, error) {
	return define("SwapAxes", [2]int{rows, cols}, newSwapped[float32], newSwapped[float64]).apply(shape, x)
}

func newSwapped[T simd.Float](_ []tensor.Shape, sides [2]int) function[T] {
	swap := func(dst, src []T, rows, cols int) {
		for at := 0; at < len(src); at += rows * cols {
			simd.For[T]().Transpose(simd.Dense(dst[at:], cols, rows), simd.Dense(src[at:], rows, cols))
		}
	}
	return withTranspose(
		func(out, x []T) { swap(out, x, sides[0], sides[1]) },
		func(grad, upstream []T) { swap(grad, upstream, sides[1], sides[0]) },
	)
}

// Concat joins nodes along their second axis.
func Concat(parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	result := parts[0].Shape()
	for _, part := range parts[1:] {
		result[1] += part.Shape()[1]
	}
	return join(result[0], result, parts...)
}

func join(rows int, result tensor.Shape, parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	return define("Join", rows, newJoined[float32], newJoined[float64]).apply(result, parts...)
}

// newJoined puts the same row of each input side by side.
func newJoined[T simd.Float](_ []tensor.Shape, rows int) function[T] {
	return function[T]{
		func(_ pass, in [][]T, out []T) {
			for row := range rows {
				for _, part := range in {
					size := len(part) / rows
					out = out[copy(out, part[row*size:][:size]):]
				}
			}
		},
		func(in [][]T, upstream []T, grads [][]T) {
			for row := range rows {
				for i, part := range in {
					size := len(part) / rows
					if grads[i] != nil {
						copy(grads[i][row*size:], upstream[:size])
					}
					upstream = upstream[size:]
				}
			}
		},
	}
}

// Select returns some rows of x.
func Select(x *gorgonia.Node, rows []int) (*gorgonia.Node, error) {
	return define("Select", rows, newSelect[float32], newSelect[float64]).apply(dense.Batch(len(rows), x.Shape()[1:]), x)
}

func newSelect[T simd.Float](shapes []tensor.Shape, rows []int) function[T] {
	size := dense.Size(shapes[0][1:])
	return withTranspose(
		func(out, x []T) {
			for i, row := range rows {
				copy(out[i*size:], x[row*size:][:size])
			}
		},
		func(grad, upstream []T) {
			clear(grad)
			for i, row := range rows {
				simd.Accumulate(grad[row*size:][:size], upstream[i*size:])
			}
		},
	)
}

// Where takes each row from a if any value in that row of condition is above 0, and otherwise from b.
func Where(a, b, condition *gorgonia.Node) (*gorgonia.Node, error) {
	return define("Where", none{}, newWhere[float32], newWhere[float64]).with(traits{targets: 1}).apply(a.Shape(), a, b, condition)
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
