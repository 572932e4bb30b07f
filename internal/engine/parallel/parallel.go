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
const Grain = 1 << 20

// Many is the number of cores that work is cut for, where the cut changes a sum and so may not follow the threads.
const Many = 32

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

// latest is the job that idle helpers look at, and idle counts them. Neither outlives the work by more than linger.
var (
	latest atomic.Pointer[job]
	idle   atomic.Int64
)

// Trace runs each job in place of the threads, if it is set. It is for tests and benchmarks.
var Trace func(threads, tasks int, run func(thread, task int))

// Run runs each task once, on up to this many threads. A panic resurfaces on the calling goroutine.
func Run(threads, tasks int, run func(thread, task int)) {
	if threads == 1 {
		for task := range tasks {
			run(0, task)
		}
		return
	}
	if Trace != nil {
		Trace(threads, tasks, run)
		return
	}
	j := &job{run: run, tasks: int64(tasks), threads: int64(threads), finished: make(chan struct{})}
	latest.Store(j)
	for range int64(threads-1) - idle.Load() {
		go help(j)
	}
	j.work(0)
	latest.CompareAndSwap(j, nil)
	poll(linger, func() bool { return j.done.Load() == j.tasks })
	<-j.finished
	if again := j.failure.Load(); again != nil {
		(*again)()
	}
}

// help joins one job after another. It polls for no longer than it has worked, so that rare jobs do not keep cores from other programs.
func help(j *job) {
	for patience := linger / 4; j != nil; {
		if thread := j.joined.Add(1); thread < j.threads {
			start := time.Now()
			j.work(int(thread))
			patience = min(linger, patience+time.Since(start))
		}
		last := j
		fresh := func() bool { j = latest.Load(); return j != nil && j != last }
		idle.Add(1)
		patience -= poll(patience, fresh)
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
	step := spanLength(n, cost)
	tasks := simd.CeilDiv(n, step)
	Run(Threads(tasks, n*cost), tasks, func(_, task int) { run(task*step, min(n, (task+1)*step)) })
}

func spanLength(n, cost int) int {
	return simd.RoundUp(max(1, Grain/4/max(1, cost)), min(48, max(1, n/64)))
}

// Each is [Spans] for one item at a time.
func Each(n, cost int, run func(item int)) {
	Spans(n, cost, func(from, to int) {
		for item := from; item < to; item++ {
			run(item)
		}
	})
}

// Share returns the range of n items that falls to one of several parts.
func Share(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }
