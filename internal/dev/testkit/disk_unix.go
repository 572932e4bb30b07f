//go:build unix

package testkit

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Delegated runs the test again in a process of its own and returns true. In that process it returns false.
func Delegated(t *testing.T) bool {
	t.Helper()
	const marker = "MERCER_TEST_DELEGATED"
	if os.Getenv(marker) != "" {
		return false
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=yes")
	if printed, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, printed)
	}
	return true
}

// FillDisk makes every write past this size of file fail, as on a full disk, until free is called or the test ends.
// It holds for the whole process, the log of go test included, so the test must be [Delegated].
func FillDisk(t *testing.T, bytes uint32) (free func()) {
	t.Helper()
	var before syscall.Rlimit
	Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	limit := before
	setTo(&limit.Cur, bytes)
	Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	free = func() { Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(free)
	return free
}

// setTo is there because systems differ in the type of a limit.
func setTo[Limit int64 | uint64](limit *Limit, value uint32) { *limit = Limit(value) }
