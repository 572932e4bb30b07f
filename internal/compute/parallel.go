package compute

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mercer/mercer/internal/simd"
)

// Float is an element type.
type Float = simd.Float

// grain is the work, in multiply-adds, that pays for waking a thread.
const grain = 2 << 20

// elementCost is what one element of a loop in plain Go costs, in vectorised multiply-adds.
const elementCost = 48

// threads returns how many goroutines are worth starting for this many tasks and this much work.
func threads(tasks, work int) int {
	if tasks < 2 || work < 2*grain {
		return 1
	}
	return min(tasks, work/grain, runtime.GOMAXPROCS(0))
}

// parallel runs each task once, on this many threads. A panic resurfaces on the calling goroutine.
func parallel(threads, tasks int, run func(thread, task int)) {
	if threads == 1 {
		for task := range tasks {
			run(0, task)
		}
		return
	}
	var (
		next    atomic.Int64
		group   sync.WaitGroup
		failure atomic.Pointer[func()]
	)
	work := func(thread int) {
		defer func() {
			if cause := recover(); cause != nil {
				again := func() { panic(cause) }
				failure.Store(&again)
			}
		}()
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			run(thread, task)
		}
	}
	for thread := 1; thread < threads; thread++ {
		group.Go(func() { work(thread) })
	}
	work(0)
	group.Wait()
	if again := failure.Load(); again != nil {
		(*again)()
	}
}

// Spans cuts n items, each costing cost multiply-adds, into ranges, and runs them on all cores.
// The ranges depend on n and cost alone.
func Spans(n, cost int, run func(from, to int)) {
	step := roundUp(max(1, grain/4/max(1, cost)), min(64, max(1, n/64)))
	tasks := ceilDiv(n, step)
	parallel(threads(tasks, n*cost), tasks, func(_, task int) { run(task*step, min(n, (task+1)*step)) })
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
func roundUp(n, to int) int { return ceilDiv(n, to) * to }

// share returns the range of n items that falls to one of several parts.
func share(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }

// resize makes *buffer n long, allocating only to grow. The contents are unspecified.
func resize[E any](buffer *[]E, n int) []E {
	if cap(*buffer) < n {
		*buffer = make([]E, n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// matrix views a resized buffer as rows × cols.
func matrix[T Float](buffer *[]T, rows, cols int) simd.Matrix[T] {
	return simd.Dense(resize(buffer, rows*cols), rows, cols)
}

// left returns the first cols columns of m.
func left[T Float](m simd.Matrix[T], cols int) simd.Matrix[T] { return m.Sub(0, 0, m.Rows, cols) }

// clearFrom zeroes the columns of m from col on.
func clearFrom[T Float](m simd.Matrix[T], col int) {
	if col < m.Cols {
		m.Sub(0, col, m.Rows, m.Cols-col).Clear()
	}
}
