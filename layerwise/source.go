package layerwise

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/graph/forward"
	"gorgonia.org/tensor"
)

// A source yields rows by number: the data's, or what frozen layers make of them.
type source struct {
	dtype tensor.Dtype
	shape []int // of one row
	batch int   // if not 0, reads that are not a multiple of this many rows waste work
	// read fills dst with the given rows.
	read func(ctx context.Context, dst []byte, rows []int) error
	// release frees the source's cache, if it has one.
	release func()
}

func (s *source) rowBytes() int { return dense.Size(s.shape) * int(s.dtype.Size()) }

// sample returns some rows as a new tensor.
func (s *source) sample(ctx context.Context, rows []int) (*tensor.Dense, error) {
	t := dense.Zeros(s.dtype, dense.Batch(len(rows), s.shape)...)
	return t, s.read(ctx, t.Raw, rows)
}

func (s *source) close() {
	if s != nil && s.release != nil {
		s.release()
		s.release = nil
	}
}

// stored is a source over rows in memory, which are numbered through one block after another.
// A block has the precision dt, or holds levels.
func stored(dt tensor.Dtype, blocks ...*tensor.Dense) *source {
	s := &source{dtype: dt, shape: dense.RowShape(blocks[0])}
	size, values := s.rowBytes(), dense.Size(s.shape)
	s.read = func(_ context.Context, dst []byte, rows []int) error {
		parallel.Spans(len(rows), 4*size, func(from, to int) {
			for i := from; i < to; i++ {
				rest, row := blocks, rows[i]
				for row >= dense.Len(rest[0]) {
					rest, row = rest[1:], row-dense.Len(rest[0])
				}
				if block := rest[0]; dense.HoldsLevels(block) {
					dense.Widen(dt, dst[i*size:], block.Raw[row*values:][:values])
				} else {
					copy(dst[i*size:], block.Raw[row*size:][:size])
				}
			}
		})
		return nil
	}
	return s
}

// mapped is a source whose rows transform makes, at most batch at a time, from those of below.
func mapped(below *source, shape []int, batch int, transform func(ctx context.Context, dst, src []byte) error) *source {
	s := &source{dtype: below.dtype, shape: shape}
	var buffer []byte
	s.read = func(ctx context.Context, dst []byte, rows []int) error {
		for some := range slices.Chunk(rows, batch) {
			if size := len(some) * below.rowBytes(); cap(buffer) < size {
				buffer = dense.Zeros(below.dtype, dense.Batch(len(some), below.shape)...).Raw
			}
			src := buffer[:len(some)*below.rowBytes()]
			if err := below.read(ctx, src, some); err != nil {
				return err
			}
			if err := transform(ctx, dst[:len(some)*s.rowBytes()], src); err != nil {
				return err
			}
			dst = dst[len(some)*s.rowBytes():]
		}
		return nil
	}
	return s
}

// through is the source of what a network makes of below.
func through(network *forward.Network, below *source) *source {
	return mapped(below, network.Shape(), network.Batch(), network.Run)
}
