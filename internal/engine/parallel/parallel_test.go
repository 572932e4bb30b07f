package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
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
