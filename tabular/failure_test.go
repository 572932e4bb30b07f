package tabular

import (
	"cmp"
	"context"
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/tabular/internal/metric"
)

func TestASpareMachineThatFailsLeavesTheOthers(t *testing.T) {
	var warnings string
	r, err := newRun(t.Context(), toy.Rings(90, 3, 1), Config{layerwise.Options{Progress: func(p layerwise.Progress) { warnings += p.Warning }}}, true)
	testkit.Must(t, cmp.Or(err, r.openCheckpoint()))
	r.scaling = r.all.Scaling()
	f, err := r.newFitting(t.Context(), r.regimes()[0])
	testkit.Must(t, err)
	overflowing := func(ctx context.Context, s metric.Sample) (metric.Layer, error) {
		if s.Name == "wild 2" {
			s.Codes.Scale(float32(math.Inf(1)))
		}
		return metric.ByValues(ctx, s)
	}
	e := &ensemble{name: "wild", size: 3, method: overflowing}
	testkit.Must(t, f.train(t.Context(), e, true))
	if len(e.machines) != 1 || !strings.Contains(warnings, "goes on without") {
		t.Errorf("it has %d machines, and warned %q", len(e.machines), warnings)
	}
}
