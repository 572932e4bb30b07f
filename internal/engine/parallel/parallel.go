// Package parallel shares work among threads.
//
// Wherever threads add into one result, the work is cut by the shapes alone and
// summed in a fixed order, so the bits do not depend on GOMAXPROCS.
package parallel

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mercer/mercer/internal/engine/simd"
)

// Grain is the work, in multiply-adds, that pays for waking a thread.
const Grain = 2 << 20

// ElementCost is what one element of a loop in plain Go costs, in vectorised multiply-adds.
const ElementCost = 48

// Threads returns how many goroutines are worth starting for this many tasks and this much work.
func Threads(tasks, work int) int {
	if tasks < 2 || work < 2*Grain {
		return 1
	}
	return min(tasks, work/Grain, runtime.GOMAXPROCS(0))
}

// A job is a set of tasks that several goroutines draw from.
type job struct {
	run                func(thread, task int)
	tasks, threads     int64
	joined, next, done atomic.Int64
	failure            atomic.Pointer[func()]
	finished           chan struct{}
}

// linger is how long a goroutine polls before it sleeps. Ops come in quick succession, and a thread that
// has slept may wake on its waker's core, and stay there for several of them.
const linger = time.Millisecond

// latest is the job that idle helpers look at, and idle counts them. Neither outlives the work by more than linger.
var (
	latest atomic.Pointer[job]
	idle   atomic.Int64
)

// Run runs each task once, on up to this many threads. A panic resurfaces on the calling goroutine.
func Run(threads, tasks int, run func(thread, task int)) {
	if threads == 1 {
		for task := range tasks {
			run(0, task)
		}
		return
	}
	j := &job{run: run, tasks: int64(tasks), threads: int64(threads), finished: make(chan struct{})}
	latest.Store(j)
	for range int64(threads-1) - idle.Load() {
		go help(j)
	}
	j.work(0)
	latest.CompareAndSwap(j, nil)
	poll(func() bool { return j.done.Load() == j.tasks })
	<-j.finished
	if again := j.failure.Load(); again != nil {
		(*again)()
	}
}

// poll returns once ready is true, or linger has passed.
func poll(ready func() bool) {
	const spell = linger / 10 // between yields, at which another thread may take the goroutine and leave this one to sleep
	for start := time.Now(); time.Since(start) < linger; runtime.Gosched() {
		for resumed := time.Now(); time.Since(resumed) < spell; {
			if ready() {
				return
			}
		}
	}
}

func help(j *job) {
	for j != nil {
		if thread := j.joined.Add(1); thread < j.threads {
			j.work(int(thread))
		}
		last := j
		fresh := func() bool { j = latest.Load(); return j != nil && j != last }
		idle.Add(1)
		poll(fresh)
		idle.Add(-1)
		if !fresh() { // looked at again, because a job may have counted on this helper until now
			return
		}
	}
}

func (j *job) work(thread int) {
	for task := j.next.Add(1) - 1; task < j.tasks; task = j.next.Add(1) - 1 {
		j.attempt(thread, int(task))
		if j.done.Add(1) == j.tasks {
			close(j.finished)
		}
	}
}

func (j *job) attempt(thread, task int) {
	defer func() {
		if cause := recover(); cause != nil {
			again := func() { panic(cause) }
			j.failure.Store(&again)
		}
	}()
	j.run(thread, task)
}

// Spans cuts n items, each costing cost multiply-adds, into ranges, and runs them on all cores.
// The ranges depend on n and cost alone.
func Spans(n, cost int, run func(from, to int)) {
	step := simd.RoundUp(max(1, Grain/4/max(1, cost)), min(48, max(1, n/8)))
	tasks := simd.CeilDiv(n, step)
	Run(Threads(tasks, n*cost), tasks, func(_, task int) { run(task*step, min(n, (task+1)*step)) })
}

// Share returns the range of n items that falls to one of several parts.
func Share(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }
