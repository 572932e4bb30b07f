package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/offheap"
	"github.com/mercer/mercer/train"
)

// fits reports whether the memory budget has room for every row of a source.
func (s *session) fits(rowBytes int) bool { return int64(rowBytes)*int64(s.rows) <= s.room }

// cache reads every row of from once, and returns a source over the copy. If that does not fit, or stop is closed, it returns from.
func (s *session) cache(ctx context.Context, stage string, from *source, stop <-chan struct{}) (*source, error) {
	const smallBytes = 4 << 20
	if !s.fits(from.rowBytes()) {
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
	s.room -= int64(size)
	cached := stored(from.dtype, from.shape, memory, nil)
	cached.release = func() {
		free(memory)
		s.room += int64(size)
	}
	s.caches = append(slices.DeleteFunc(s.caches, func(c *source) bool { return c.release == nil }), cached)
	for rows := range slices.Chunk(count(s.rows), cmp.Or(from.batch, 1024)) {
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

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
