package op

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

type averageSettings struct {
	images compute.Images
	size   [2]int
}

// AveragePool takes the mean of each rectangle of height × width pixels.
func AveragePool(x *gorgonia.Node, height, width int) (*gorgonia.Node, error) {
	s := averageSettings{images(x.Shape()), [2]int{height, width}}
	result := tensor.Shape{s.images.Count, s.images.Channels, s.images.Height / height, s.images.Width / width}
	return define("AveragePool", s, newAverage[float32], newAverage[float64]).apply(result, x)
}

func newAverage[T simd.Float](s averageSettings) function[T] {
	pool := conv.AveragePool[T]{Images: s.images, Size: s.size}
	return unary[T]{
		func(_ pass, out, x []T) { pool.Forward(out, x) },
		func(grad, _, upstream []T) { pool.Backward(grad, upstream) },
	}
}

// An Alteration says how training alters each image.
type Alteration struct {
	Mirror bool
	Shift  int
	Own    *func(pixels []float64, shape tensor.Shape, rng *rand.Rand) // a pointer, so that an op can be hashed
	Source *rand.Rand
}

type alterSettings struct {
	images compute.Images
	Alteration
}

// Alter changes each image at random in training. Its gradient passes through Own as if that had changed nothing.
func Alter(x *gorgonia.Node, a Alteration) (*gorgonia.Node, error) {
	return define("Alter", alterSettings{images(x.Shape()), a}, newAlter[float32], newAlter[float64]).
		with(traits{noisy: true}).apply(x.Shape(), x)
}

func newAlter[T simd.Float](s alterSettings) function[T] {
	moves, shape := make([]conv.Move, s.images.Count), tensor.Shape{s.images.Channels, s.images.Height, s.images.Width}
	pixels := make([]float64, shape.TotalSize())
	return unary[T]{
		func(p pass, out, x []T) {
			clear(moves)
			for i := 0; p.training && i < len(moves); i++ {
				shift := func() int { return s.Source.IntN(2*s.Shift+1) - s.Shift }
				moves[i] = conv.Move{Mirror: s.Mirror && s.Source.IntN(2) == 0, Down: shift(), Right: shift()}
			}
			conv.MoveImages(out, x, s.images, moves)
			for i := 0; p.training && *s.Own != nil && i < len(moves); i++ {
				image := rowsOf(out, len(moves)).Band(i, 1)
				simd.Convert(rowsOf(pixels, 1), image)
				(*s.Own)(pixels, shape.Clone(), s.Source)
				simd.Convert(image, rowsOf(pixels, 1))
			}
		},
		func(grad, _, upstream []T) { conv.MoveImagesBack(grad, upstream, s.images, moves) },
	}
}
