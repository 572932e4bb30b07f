package opencl

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/opencl/internal/cl"
)

func TestTheBestDeviceOrTheNamedOneIsChosen(t *testing.T) {
	all := []cl.Device{
		{Name: "cpu", Platform: "Portable Computing Language", Integrated: true, Units: 128, MHz: 4000},
		{Name: "Iris Xe", GPU: true, Integrated: true, Units: 96, MHz: 1300},
		{Name: "RTX 3050", GPU: true, Units: 20, MHz: 1700},
		{Name: "RTX 4090", GPU: true, Units: 128, MHz: 2500},
	}
	slices.SortStableFunc(all, better)
	for name, want := range map[string]string{
		"": "RTX 4090", "2": "RTX 3050", "3": "Iris Xe", "4": "cpu", "rtx": "RTX 4090", "3050": "RTX 3050", "portable": "cpu",
	} {
		got, err := choose(all, name)
		testkit.Must(t, err)
		testkit.Equal(t, got.Name, want)
	}
	for _, name := range []string{"0", "5", "radeon"} {
		_, err := choose(all, name)
		testkit.Fails(t, err, fmt.Sprintf("no device is called %q", name), "2: RTX 3050")
	}
}

func TestADriversLackOfMemoryIsNamed(t *testing.T) {
	e := &engine{info: cl.Device{Name: "RTX 3050"}}
	testkit.Fails(t, e.explain(errors.Wrap(cl.Status(-4), "copying")), "RTX 3050 is out of memory", "lower Memory")
	testkit.Fails(t, e.explain(errors.Wrap(cl.Status(-54), "starting")), "RTX 3050: starting: OpenCL error -54")
}
