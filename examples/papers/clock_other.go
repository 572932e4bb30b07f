//go:build !unix

package main

import "time"

var started = time.Now()

// processorTime is the time on the clock, where the system has no getrusage.
func processorTime() time.Duration { return time.Since(started) }
