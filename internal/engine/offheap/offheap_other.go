//go:build !unix

// Package offheap allocates large caches. On this system they live on the Go heap.
package offheap

// Allocate returns zeroed memory, which must be given to [Free].
func Allocate(bytes int) ([]byte, error) { return make([]byte, bytes), nil }

// Free leaves the memory to the collector.
func Free([]byte) {}
