package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/offheap"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/train"
)

// cache reads every row of from once, and returns a source over the copy.
// If that does not fit, or stop is closed, it returns from.
func (s *session) cache(ctx context.Context, stage string, from *source, stop <-chan struct{}) (*source, error) {
	const smallBytes = 4 << 20
	if !s.findRoom(stage, from.rowBytes()) {
		return from, nil
	}
	size := from.rowBytes() * s.rows
	memory, free := []byte(nil), func([]byte) {}
	if size <= smallBytes {
		memory = dense.Zeros(from.dtype, dense.Batch(s.rows, from.shape)...).Raw
	} else {
		var err error
		if memory, err = offheap.Allocate(size); err != nil {
			return nil, errors.Wrap(err, "caching (lower Memory)")
		}
		free = offheap.Free
	}
	s.cached += int64(size)
	cached := stored(from.dtype, dense.Over(from.dtype, memory, dense.Batch(s.rows, from.shape)...))
	cached.release = func() {
		free(memory)
		s.cached -= int64(size)
	}
	s.caches = append(slices.DeleteFunc(s.caches, func(c *source) bool { return c.release == nil }), cached)
	for rows := range slices.Chunk(dense.Indices(s.rows), cmp.Or(from.batch, 1024)) {
		if halt.Asked(stop) {
			cached.close()
			return from, nil
		}
		if err := from.read(ctx, memory[rows[0]*from.rowBytes():], rows); err != nil {
			return nil, err
		}
		s.report(stage, train.Progress{Step: rows[0] + len(rows), Steps: s.rows})
	}
	return cached, nil
}
