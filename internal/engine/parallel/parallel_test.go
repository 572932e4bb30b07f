package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer/mercer/internal/engine/simd"
)

func TestParallelRunsEachTaskOnceFromManyCallers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 100 {
				var counts [7]int
				var busy [3]atomic.Bool
				Run(len(busy), len(counts), func(thread, task int) {
					if busy[thread].Swap(true) {
						t.Error("two goroutines have one thread's buffers")
					}
					counts[task]++
					runtime.Gosched()
					busy[thread].Store(false)
				})
				if counts != [7]int{1, 1, 1, 1, 1, 1, 1} {
					t.Error("ran the tasks", counts, "times")
				}
			}
		})
	}
	callers.Wait()
}

func TestParallelPassesOnAPanic(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "task 5" {
			t.Errorf("recovered %v", cause)
		}
	}()
	Run(2, 8, func(_, task int) {
		if task == 5 {
			panic("task 5")
		}
	})
}

func TestSmallWorkStartsNoThread(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	if small, large := Threads(100, 1000), Threads(100, 1<<30); small != 1 || large != 8 {
		t.Errorf("small work gets %d threads and large work %d", small, large)
	}
}

// BenchmarkBusyServer keeps every core busy with requests, of which one in four runs a job. It reports how many
// are served when jobs may have helpers, over how many when they may not. The two take turns.
func BenchmarkBusyServer(b *testing.B) {
	work := func(_, _ int) { simd.For[float32]().Spin(1 << 13) }
	serve := func(threads int) float64 {
		var served atomic.Int64
		var clients sync.WaitGroup
		start, turns := time.Now(), make(chan struct{}, runtime.GOMAXPROCS(0)*2)
		for request := 0; time.Since(start) < 20*time.Millisecond; request++ {
			turns <- struct{}{}
			clients.Go(func() {
				if request%4 == 0 {
					Run(threads, 8, work)
				} else {
					Run(1, 4, work)
				}
				served.Add(1)
				<-turns
			})
		}
		clients.Wait()
		return float64(served.Load()) / time.Since(start).Seconds()
	}
	var helped, alone float64
	for b.Loop() {
		helped, alone = helped+serve(runtime.GOMAXPROCS(0)), alone+serve(1)
	}
	b.ReportMetric(helped/alone, "helped/alone")
}
