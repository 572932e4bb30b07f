package op

import (
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Pool returns the form of a pooling, of either kind, of images of some shape.
func Pool(kind string, shape tensor.Shape, size, pad, stride [2]int) Form {
	w := compute.Window{Size: size, Pad: pad, Stride: stride, Dilation: [2]int{1, 1}}
	positions := []int{w.Positions(0, shape[2]), w.Positions(1, shape[3])}
	return Primitive(kind, slices.Concat(size[:], pad[:], stride[:], positions)...)
}

// PoolSquares is [Pool] for squares that do not overlap.
func PoolSquares(kind string, shape tensor.Shape, side int) Form {
	return Pool(kind, shape, [2]int{side, side}, [2]int{}, [2]int{side, side})
}

// Halves reports whether the form takes the largest value of each 2×2 square of images of this shape.
func (f Form) Halves(shape tensor.Shape) bool {
	return f.Kind == KindMaxPool && len(shape) == 4 && slices.Equal(f.Ints, PoolSquares(KindMaxPool, shape, 2).Ints)
}

// Pooling returns the settings of a pooling of an input of some shape.
func (f Form) Pooling(shape tensor.Shape) conv.Pooling {
	last := len(shape) - 1
	return conv.Pooling{
		Images: compute.Images{Count: 1, Channels: dense.Size(shape[:last-1]), Height: shape[last-1], Width: shape[last]},
		Size:   [2]int(f.Ints), Pad: [2]int(f.Ints[2:]), Stride: [2]int(f.Ints[4:]), Positions: [2]int(f.Ints[6:]),
	}
}

func pooledShape(f Form, in []tensor.Shape) tensor.Shape {
	p := f.Pooling(in[0])
	require(len(f.Ints) == 8 && slices.Min(f.Ints) >= 0)
	for axis, pixels := range []int{p.Height, p.Width} { // every window holds a pixel
		require(p.Pad[axis] < p.Size[axis] && (p.Positions[axis]-1)*p.Stride[axis] < pixels+p.Pad[axis])
	}
	return slices.Concat(in[0][:len(in[0])-2], f.Ints[6:])
}

func newPool[T simd.Float](shapes []tensor.Shape, f Form) function[T] {
	var pool interface {
		Forward(dst, x []T)
		Backward(grad, upstream []T)
	}
	switch p := f.Pooling(shapes[0]); {
	case f.Kind == KindAveragePool:
		pool = &conv.AveragePool[T]{Pooling: p}
	case f.Halves(tensor.Shape{1, p.Channels, p.Height, p.Width}):
		pool = &conv.SquarePool[T]{Images: p.Images}
	default:
		pool = &conv.MaxPool[T]{Pooling: p}
	}
	return withTranspose(pool.Forward, pool.Backward)
}

// An Alteration says how training alters each image.
type Alteration struct {
	Mirror   bool
	Shift    int
	Own      *func(pixels []float64, shape tensor.Shape, rng *rand.Rand) // a pointer, so that an op can be hashed
	Source   *rand.Rand
	Mirrored *[]bool // decides for as many images as it holds
}

// Alter changes each image at random in training. Its gradient passes through Own as if that had changed nothing.
func Alter(x *gorgonia.Node, a Alteration) (*gorgonia.Node, error) {
	return define("Alter", a, newAlter[float32], newAlter[float64]).with(traits{noisy: true, form: Form{Kind: KindAlteration}}).apply(x.Shape(), x)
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
				if a.Mirror && i < len(*a.Mirrored) {
					moves[i].Mirror = (*a.Mirrored)[i]
				}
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
