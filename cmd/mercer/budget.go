package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/offheap"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/internal/memory"
	"github.com/spf13/cobra"
)

// A memoryFlag is a number of bytes, written in GiB.
type memoryFlag int64

const memoryDefault = " (default: half of the machine's, or three quarters of a container's)"

func (m *memoryFlag) Type() string { return "GiB" }

func (m *memoryFlag) String() string { return fmt.Sprint(float64(*m) / (1 << 30)) }

func (m *memoryFlag) Set(text string) error {
	gibibytes, _ := strconv.ParseFloat(text, 64)
	if !(gibibytes > 0 && gibibytes < 1<<20) {
		return errors.New("it must be a positive number of GiB")
	}
	*m = memoryFlag(math.Ceil(gibibytes * (1 << 30)))
	return nil
}

// limitHeap makes the collector keep the process within a budget, where it would let the heap grow to twice what is
// in use. The collector does not see the caches, so the limit follows their size.
func limitHeap(cmd *cobra.Command, budget int64) (restore func()) {
	if budget = cmp.Or(budget, host.Budget()); budget < memory.Small {
		cmd.PrintErrf("warning: whatever --memory says, a run may take %s\n", host.GiB(memory.Small))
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
