package parallel

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// linger is the longest that a goroutine polls before it sleeps. Ops come in quick succession, and a thread that
// has slept may wake on its waker's core, and stay there for several of them.
const linger = time.Millisecond

// poll returns once ready is true, or it has waited this long, or another goroutine wants the core.
func poll(patience time.Duration, ready func() bool) (waited time.Duration) {
	const spell = 10 * time.Microsecond
	start := time.Now()
	for look := spell; waited < patience && !ready(); waited = time.Since(start) {
		if waited > look {
			if look = 2 * waited; crowded() {
				break
			}
		}
	}
	return waited
}

// scheduler is what was last read of Go's scheduler.
var scheduler = struct {
	sync.Mutex
	counts  []metrics.Sample
	crowded atomic.Bool
}{counts: []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/goroutines/running:goroutines"}}}

// crowded reports whether a goroutine waits for a core. Yielding would not help it: a thread takes back
// the goroutine that yielded before it looks in the queues of other threads.
func crowded() bool {
	if s := &scheduler; s.TryLock() {
		defer s.Unlock()
		metrics.Read(s.counts)
		s.crowded.Store(s.counts[0].Value.Uint64() > 0 && int(s.counts[1].Value.Uint64()) >= runtime.GOMAXPROCS(0))
	}
	return scheduler.crowded.Load()
}
