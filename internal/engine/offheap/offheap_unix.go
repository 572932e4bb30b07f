//go:build unix

// Package offheap allocates large caches outside the Go heap, where the collector would double their cost.
package offheap

import (
	"github.com/pkg/errors"
	"golang.org/x/sys/unix"
)

// Allocate returns zeroed memory, which must be given to [Free].
func Allocate(bytes int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, errors.Wrapf(err, "allocating %d MiB", bytes>>20)
	}
	preferHugePages(memory)
	inUse.Add(int64(bytes))
	return memory, nil
}

// Free returns memory to the system.
func Free(memory []byte) {
	inUse.Add(-int64(len(memory)))
	_ = unix.Munmap(memory) // fails only for memory that Allocate did not return
}
