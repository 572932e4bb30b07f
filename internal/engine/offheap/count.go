package offheap

import "sync/atomic"

var inUse atomic.Int64

// InUse returns the bytes that the process has outside the Go heap.
func InUse() int64 { return inUse.Load() }
