//go:build unix

package main

import (
	"syscall"
	"time"
)

// processorTime sums over the cores, so it hardly depends on their number or on what else they run.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
