package testkit

import (
	"syscall"
	"testing"
)

// ReportPeakMemory reports the most that the process has held in memory so far.
func ReportPeakMemory(b *testing.B) {
	var usage syscall.Rusage
	Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}
