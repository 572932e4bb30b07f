package rows

import (
	"context"
	"math"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// halvedBytes is the size of cache from which reading it, and not the arithmetic, limits a step.
const halvedBytes = 256 << 20

// Halved returns many float32 features rounded to bfloat16, so that a cache of them takes half the room. Others it returns as they are.
// That suits whitened features, whose rounding errors average out. It ignores the budget, which so changes no result.
func (d *Data) Halved(s *Source) *Source {
	if s.Dtype != tensor.Float32 || int64(d.Len())*int64(s.RowBytes()) < halvedBytes {
		return s
	}
	return halved(s)
}

func halved(s *Source) *Source {
	const batch = 256
	width := dense.Size(s.Shape)
	packed := s.Map([]int{simd.CeilDiv(width, 2)}, batch, func(_ context.Context, dst, src []byte) error {
		pack(dense.Cast[float32](dst), dense.Cast[float32](src), width)
		return nil
	})
	rounded := packed.Map(s.Shape, batch, func(ctx context.Context, dst, src []byte) error {
		return storedHalves(src, s.Shape).Read(ctx, dst, dense.Indices(len(src)/packed.RowBytes()))
	})
	rounded.packed = packed
	return rounded
}

// pack gives each element of dst a value from the first half of a row, and one from the last half. An odd middle one is in both.
func pack(dst, src []float32, width int) {
	half := simd.CeilDiv(width, 2)
	rounded := func(v float32) uint32 { return (math.Float32bits(v) + 1<<15) >> 16 }
	parallel.Spans(len(src)/width, width*parallel.ElementCost, func(from, to int) {
		for i := from; i < to; i++ {
			out, high, low := dst[i*half:][:half], src[i*width:][:half], src[(i+1)*width-half:][:half]
			for j := range out {
				out[j] = math.Float32frombits(rounded(high[j])<<16 | rounded(low[j]))
			}
		}
	})
}

// storedHalves returns a source over what pack wrote.
func storedHalves(packed []byte, shape []int) *Source {
	width := dense.Size(shape)
	all, half := dense.Cast[float32](packed), simd.CeilDiv(width, 2)
	return &Source{Dtype: tensor.Float32, Shape: shape, Read: func(_ context.Context, dst []byte, rows []int) error {
		out := simd.Dense(dense.Cast[float32](dst), len(rows), width)
		parallel.Spans(len(rows), 32*width, func(from, to int) {
			for i := from; i < to; i++ {
				simd.For[float32]().Unpack(out.Row(i), out.Row(i)[width-half:], all[rows[i]*half:][:half])
			}
		})
		return nil
	}}
}
