package op

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// MaxPool takes the largest value of each size × size square.
func MaxPool(x *gorgonia.Node, size int) (*gorgonia.Node, error) {
	return define("MaxPool", size, newMaxPool[float32], newMaxPool[float64]).apply(pooled(x.Shape(), size, size), x)
}

func newMaxPool[T simd.Float](shapes []tensor.Shape, size int) function[T] {
	if size == 2 {
		pool := &conv.SquarePool[T]{Images: images(shapes[0])}
		return withTranspose(pool.Forward, pool.Backward)
	}
	pool := &conv.MaxPool[T]{Images: images(shapes[0]), Size: size}
	return withTranspose(pool.Forward, pool.Backward)
}

// AveragePool takes the mean of each rectangle of height × width pixels.
func AveragePool(x *gorgonia.Node, height, width int) (*gorgonia.Node, error) {
	return define("AveragePool", [2]int{height, width}, newAveragePool[float32], newAveragePool[float64]).apply(pooled(x.Shape(), height, width), x)
}

func newAveragePool[T simd.Float](shapes []tensor.Shape, size [2]int) function[T] {
	pool := conv.AveragePool[T]{Images: images(shapes[0]), Size: size}
	return withTranspose(pool.Forward, pool.Backward)
}

func pooled(shape tensor.Shape, height, width int) tensor.Shape {
	return tensor.Shape{shape[0], shape[1], shape[2] / height, shape[3] / width}
}

// An Alteration says how training alters each image.
type Alteration struct {
	Mirror bool
	Shift  int
	Own    *func(pixels []float64, shape tensor.Shape, rng *rand.Rand) // a pointer, so that an op can be hashed
	Source *rand.Rand
}

// Alter changes each image at random in training. Its gradient passes through Own as if that had changed nothing.
func Alter(x *gorgonia.Node, a Alteration) (*gorgonia.Node, error) {
	return define("Alter", a, newAlter[float32], newAlter[float64]).with(traits{noisy: true}).apply(x.Shape(), x)
}

func newAlter[T simd.Float](shapes []tensor.Shape, a Alteration) function[T] {
	batch, shape := images(shapes[0]), shapes[0][1:]
	moves, pixels := make([]conv.Move, batch.Count), make([]float64, shape.TotalSize())
	return function[T]{
		func(p pass, in [][]T, out []T) {
			clear(moves)
			for i := 0; p.training && i < len(moves); i++ {
				shift := func() int { return a.Source.IntN(2*a.Shift+1) - a.Shift }
				moves[i] = conv.Move{Mirror: a.Mirror && a.Source.IntN(2) == 0, Down: shift(), Right: shift()}
			}
			conv.MoveImages(out, in[0], batch, moves)
			for i := 0; p.training && *a.Own != nil && i < len(moves); i++ {
				image := rowsOf(out, len(moves)).Band(i, 1)
				simd.Convert(rowsOf(pixels, 1), image)
				(*a.Own)(pixels, shape.Clone(), a.Source)
				simd.Convert(image, rowsOf(pixels, 1))
			}
		},
		func(_ [][]T, upstream []T, grads [][]T) { conv.MoveImagesBack(grads[0], upstream, batch, moves) },
	}
}
