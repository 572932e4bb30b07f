// Package rows holds the rows that a greedy fit trains on, and what its frozen layers make of them.
package rows

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A Source yields rows by number: the data's, or what frozen layers make of them.
type Source struct {
	Dtype tensor.Dtype
	Shape []int // of one row
	Batch int   // if not 0, reads that are not a multiple of this many rows waste work
	// Read fills dst with the given rows.
	Read func(ctx context.Context, dst []byte, rows []int) error

	packed  *Source // if set, the same rows in the form that a cache keeps
	release func()  // frees its cache, if it has one
}

// RowBytes returns the size of one row.
func (s *Source) RowBytes() int { return dense.Size(s.Shape) * int(s.Dtype.Size()) }

// Gather returns some rows as a new tensor.
func (s *Source) Gather(ctx context.Context, rows []int) (*tensor.Dense, error) {
	t := dense.Zeros(s.Dtype, dense.Batch(len(rows), s.Shape)...)
	return t, s.Read(ctx, t.Raw, rows)
}

// Cached reports whether the source holds a cache.
func (s *Source) Cached() bool { return s.release != nil }

// Close frees the source's cache, if it has one.
func (s *Source) Close() {
	if s != nil && s.release != nil {
		s.release()
		s.release = nil
	}
}

// Stored returns a source over rows in memory, which are numbered through one block after another.
// A block has the precision dt, or holds images as bytes.
func Stored(dt tensor.Dtype, blocks ...*tensor.Dense) *Source {
	s := &Source{Dtype: dt, Shape: dense.RowShape(blocks[0])}
	size, values := s.RowBytes(), dense.Size(s.Shape)
	s.Read = func(_ context.Context, dst []byte, rows []int) error {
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

// then returns the source that has the first n rows of s, and reads any later ones in another way.
func (s *Source) then(n int, later func(ctx context.Context, dst []byte, rows []int) error) *Source {
	both := *s
	both.Read = func(ctx context.Context, dst []byte, rows []int) error {
		for len(rows) > 0 {
			read, end := s.Read, slices.IndexFunc(rows, func(row int) bool { return row < n != (rows[0] < n) })
			if rows[0] >= n {
				read = later
			}
			if end < 0 {
				end = len(rows)
			}
			if err := read(ctx, dst[:end*s.RowBytes()], rows[:end]); err != nil {
				return err
			}
			dst, rows = dst[end*s.RowBytes():], rows[end:]
		}
		return nil
	}
	return &both
}

// Map returns a source whose rows transform makes from those of s, at most batch at a time.
func (s *Source) Map(shape []int, batch int, transform func(ctx context.Context, dst, src []byte) error) *Source {
	mapped := &Source{Dtype: s.Dtype, Shape: shape}
	var buffer []byte
	mapped.Read = func(ctx context.Context, dst []byte, rows []int) error {
		for some := range slices.Chunk(rows, batch) {
			if size := len(some) * s.RowBytes(); cap(buffer) < size {
				buffer = dense.Zeros(s.Dtype, dense.Batch(len(some), s.Shape)...).Raw
			}
			src := buffer[:len(some)*s.RowBytes()]
			if err := s.Read(ctx, src, some); err != nil {
				return err
			}
			if err := transform(ctx, dst[:len(some)*mapped.RowBytes()], src); err != nil {
				return err
			}
			dst = dst[len(some)*mapped.RowBytes():]
		}
		return nil
	}
	return mapped
}

// Frozen returns the source of what some layers, whose weights will not change, make of s.
func (s *Source) Frozen(layers ...nodes.Layer) (*Source, error) {
	return s.through(forward.Frozen(layers, s.Dtype, s.Shape))
}

// Live is [Source.Frozen] for layers that are still being trained.
func (s *Source) Live(layers ...nodes.Layer) (*Source, error) {
	return s.through(forward.New(layers, s.Dtype, s.Shape))
}

func (s *Source) through(network *forward.Network, err error) (*Source, error) {
	if err != nil {
		return nil, err
	}
	return s.Map(network.Shape(), network.Batch(), network.Run), nil
}
