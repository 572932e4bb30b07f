package conv

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Move mirrors an image from left to right, and then shifts it. What comes in at an edge is the image's reflection there.
type Move struct {
	Mirror      bool
	Down, Right int // less than the image's size
}

// MoveImages makes each image's move.
func MoveImages[T simd.Float](dst, src []T, shape compute.Images, moves []Move) {
	eachMovedLine(shape, moves, func(to, from int, columns []int) {
		for x, column := range columns {
			dst[to+x] = src[from+column]
		}
	})
}

// MoveImagesBack is the gradient of [MoveImages].
func MoveImagesBack[T simd.Float](grad, upstream []T, shape compute.Images, moves []Move) {
	clear(grad)
	eachMovedLine(shape, moves, func(to, from int, columns []int) {
		for x, column := range columns {
			grad[from+column] += upstream[to+x]
		}
	})
}

// eachMovedLine visits each line of the result, with the line that it comes from and each pixel's column there.
func eachMovedLine(shape compute.Images, moves []Move, visit func(to, from int, columns []int)) {
	reflected := func(at, size int) int { return min(max(at, -at), 2*(size-1)-at) }
	parallel.Spans(shape.Count, shape.Channels*shape.Height*shape.Width*parallel.ElementCost, func(first, end int) {
		columns := make([]int, shape.Width)
		for image := first; image < end; image++ {
			move := moves[image]
			for x := range columns {
				if columns[x] = reflected(x-move.Right, shape.Width); move.Mirror {
					columns[x] = shape.Width - 1 - columns[x]
				}
			}
			for top := image * shape.Channels * shape.Height; top < (image+1)*shape.Channels*shape.Height; top += shape.Height {
				for y := range shape.Height {
					visit((top+y)*shape.Width, (top+reflected(y-move.Down, shape.Height))*shape.Width, columns)
				}
			}
		}
	})
}
