package testkit

import (
	"math"
	"reflect"
	"runtime"
	"strings"
)

// T is what testing.T and rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must stops the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Fails checks that err mentions each of the phrases.
func Fails(t T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one that says %q", err, phrase)
		}
	}
}

// Near checks that got is within tolerance·max(1, |want|) of want, element by element. NaN matches only NaN.
func Near[G, W float32 | float64](t T, what string, got []G, want []W, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		g, w := float64(got[i]), float64(want[i])
		if g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= tolerance*max(1, math.Abs(w)) {
			continue
		}
		t.Fatalf("%s[%d] = %v, want %v ± %v", what, i, g, w, tolerance)
	}
}

// Allocated returns the bytes that run allocates on the Go heap.
func Allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// WarmAllocation checks that a step comes to allocate at most so many bytes. It has many tries, because a thread allocates
// an op's buffers when it first takes a task of it, which on a busy core is late. What every step allocates fails them all.
func WarmAllocation(t T, what string, step func(), limit uint64) {
	t.Helper()
	const tries = 31
	least := Allocated(step)
	for try := 1; try < tries && least > limit; try++ {
		least = min(least, Allocated(step))
	}
	AtMost(t, what, float64(least), float64(limit))
}

// AtMost checks a figure against its limit.
func AtMost(t T, what string, got, limit float64) {
	t.Helper()
	if !(got <= limit) {
		t.Fatalf("%s is %v, want at most %v", what, got, limit)
	}
}

// Equal checks that two values are deeply equal.
func Equal[V any](t T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}
