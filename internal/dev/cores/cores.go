// Package cores estimates how some work would scale to more cores than the machine has.
package cores

import (
	"cmp"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/internal/engine/parallel"
)

// A Job is one call of [parallel.Run] that asked for several threads.
type Job struct {
	Threads, Tasks int
	// Work is the time of all its tasks, and Span that of the busiest thread, had each a core of its own.
	Work, Span time.Duration
}

// Trace runs f as if on [parallel.Many] cores, but one task at a time. Only one goroutine may use the engine meanwhile.
func Trace(f func()) (jobs []Job) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(parallel.Many))
	defer func() { parallel.Trace = nil }()
	nested := false
	parallel.Trace = func(threads, tasks int, run func(thread, task int)) {
		busy, outer := make([]time.Duration, threads), !nested
		job := Job{Threads: threads, Tasks: tasks}
		nested = true
		for task := range tasks {
			start := time.Now()
			run(0, task) // a thread's buffers would be in its own core's cache
			took := time.Since(start)
			busy[slices.Index(busy, slices.Min(busy))] += took
			job.Work += took
		}
		if job.Span = slices.Max(busy); outer {
			jobs, nested = append(jobs, job), false
		}
	}
	f()
	return jobs
}

// Benchmark reports, for the run of f that would scale best, the tasks of the job in which the median moment
// of parallel work is spent, the share of the time outside any job, and the speed-up on [parallel.Many] cores.
// That leaves out the limits of memory, so it is a bound.
func Benchmark(b *testing.B, f func()) {
	const handover = 3 * time.Microsecond // to start and to join a job
	var best float64
	for b.Loop() {
		var whole, work, span time.Duration
		jobs := Trace(func() {
			start := time.Now()
			f()
			whole = time.Since(start)
		})
		for _, job := range jobs {
			work, span = work+job.Work, span+job.Span+handover
		}
		if speedUp := float64(whole) / float64(whole-work+span); speedUp > best {
			best = speedUp
			b.ReportMetric(float64(medianTasks(jobs, work)), "tasks")
			b.ReportMetric(100*float64(whole-work)/float64(whole), "%serial")
			b.ReportMetric(speedUp, "speed-up")
		}
	}
}

func medianTasks(jobs []Job, work time.Duration) int {
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Tasks, b.Tasks) })
	for _, job := range jobs {
		if work -= 2 * job.Work; work <= 0 {
			return job.Tasks
		}
	}
	return 1
}
