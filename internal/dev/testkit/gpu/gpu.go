// Package gpu gives tests an OpenCL device.
package gpu

import (
	"os"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/opencl"
)

// Open returns the best device, or the one that OPENCL_DEVICE names. If there is none it skips the test, unless one was named.
func Open(t testing.TB, memory int64) *opencl.Device {
	t.Helper()
	name := os.Getenv("OPENCL_DEVICE")
	d, err := opencl.Open(opencl.Config{Name: name, Memory: memory})
	if name == "" && errors.Is(err, opencl.ErrUnavailable) {
		t.Skipf("this test needs OpenCL, such as PoCL, which .ci/run installs: %v", err)
	}
	testkit.Must(t, err)
	t.Cleanup(d.Close)
	return d
}
