package dense

import (
	"iter"

	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// Images may be held as levels: a byte for each pixel, which stands for that many 255ths.

// HoldsLevels reports whether t is such images.
func HoldsLevels(t *tensor.Dense) bool { return t != nil && t.Dtype() == tensor.Uint8 && t.Dims() == 4 }

// Precision returns the dtype in which to compute on some data.
func Precision(x *tensor.Dense) tensor.Dtype {
	if HoldsLevels(x) {
		return tensor.Float32
	}
	return x.Dtype()
}

// Stored is [Contiguous] for data, which may be levels.
func Stored(x *tensor.Dense) (*tensor.Dense, error) {
	if HoldsLevels(x) && Size(x.Shape()) > 0 {
		return InRowOrder(x), nil
	}
	return Contiguous(x)
}

// Chunks cuts levels into runs of images that can be widened at little cost in memory. It leaves floats whole.
func Chunks(x *tensor.Dense) iter.Seq[*tensor.Dense] {
	const chunkLevels = 8 << 20
	return func(yield func(*tensor.Dense) bool) {
		if !HoldsLevels(x) {
			yield(x)
			return
		}
		step := max(1, chunkLevels/RowSize(x))
		for from := 0; from < Len(x); from += step {
			if !yield(Rows(x, from, min(Len(x), from+step))) {
				return
			}
		}
	}
}

// Widen turns levels into the pixels that they stand for, in the precision dt.
func Widen(dt tensor.Dtype, pixels, levels []byte) {
	if dt == tensor.Float32 {
		widen(Cast[float32](pixels), levels)
	} else {
		widen(Cast[float64](pixels), levels)
	}
}

// shades are rounded as in a file that is read as floats, so that both ways give the same bits.
var shades = func() (all [256]float32) {
	for level := range all {
		all[level] = float32(level) / 255
	}
	return all
}()

func widen[T simd.Float](pixels []T, levels []byte) {
	pixels = pixels[:len(levels)]
	for i, level := range levels {
		pixels[i] = T(shades[level])
	}
}
