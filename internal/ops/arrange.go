package ops

import (
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Flatten makes each row a vector. Unlike gorgonia.Reshape it copies, so that what follows cannot overwrite x.
func Flatten(x *gorgonia.Node) (*gorgonia.Node, error) {
	if x.Dims() == 2 {
		return x, nil
	}
	return join(tensor.Shape{x.Shape()[0], dense.Size(x.Shape()[1:])}, x)
}

// Concat joins nodes along their second axis.
func Concat(parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	result := parts[0].Shape()
	for _, part := range parts[1:] {
		result[1] += part.Shape()[1]
	}
	return join(result, parts...)
}

func join(result tensor.Shape, parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	return definition[int]{name: "Join", settings: result[0], single: newJoined[float32], double: newJoined[float64]}.apply(result, parts...)
}

// joined puts the same row of each input side by side.
type joined[T compute.Float] struct{ rows int }

func newJoined[T compute.Float](rows int) function[T] { return joined[T]{rows} }

func (j joined[T]) forward(_ *Op, in [][]T, out []T) {
	for row := range j.rows {
		for _, part := range in {
			size := len(part) / j.rows
			out = out[copy(out, part[row*size:][:size]):]
		}
	}
}

func (j joined[T]) backward(in [][]T, upstream []T, grads [][]T) {
	for row := range j.rows {
		for i, part := range in {
			size := len(part) / j.rows
			if grads[i] != nil {
				copy(grads[i][row*size:], upstream[:size])
			}
			upstream = upstream[size:]
		}
	}
}

// Select returns some rows of x.
func Select(x *gorgonia.Node, rows []int) (*gorgonia.Node, error) {
	return definition[[]int]{name: "Select", settings: rows, single: newSelect[float32], double: newSelect[float64]}.apply(dense.Batch(len(rows), x.Shape()[1:]), x)
}

func newSelect[T compute.Float](rows []int) function[T] {
	return unary[T]{
		func(_ *Op, out, x []T) {
			size := len(out) / len(rows)
			for i, row := range rows {
				copy(out[i*size:], x[row*size:][:size])
			}
		},
		func(grad, _, upstream []T) {
			size := len(upstream) / len(rows)
			clear(grad)
			for i, row := range rows {
				compute.Accumulate(grad[row*size:][:size], upstream[i*size:])
			}
		},
	}
}
