package main

import (
	"math"
	"runtime/debug"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/offheap"
	"github.com/mercer/mercer/internal/memory"
	"github.com/spf13/cobra"
)

func memoryBytes(gibibytes float64) (int64, error) {
	if !(gibibytes > 0 && gibibytes < 1<<20) {
		return 0, errors.Errorf("--memory is %v, but must be a positive number of GiB", gibibytes)
	}
	return int64(math.Ceil(gibibytes * (1 << 30))), nil
}

// limitHeap makes the collector keep the process within a budget, where it would let the heap grow to twice what is
// in use. The collector does not see the caches, so the limit follows their size.
func limitHeap(cmd *cobra.Command, budget int64) (restore func()) {
	if budget < memory.Small {
		cmd.PrintErrf("warning: whatever --memory says, a run may take %s\n", memory.GiB(memory.Small))
		budget = memory.Small
	}
	before := debug.SetMemoryLimit(-1)
	follow := func() { debug.SetMemoryLimit(min(before, max(0, budget-memory.Program-offheap.InUse()))) }
	follow()
	ticker, done := time.NewTicker(20*time.Millisecond), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				follow()
			case <-done:
				return
			}
		}
	}()
	return func() {
		done <- struct{}{}
		ticker.Stop()
		debug.SetMemoryLimit(before)
	}
}
