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

func TestAnEnsembleThatFailsIsOnlyAWarning(t *testing.T) {
	var warnings string
	r, err := newRun(t.Context(), toy.Rings(90, 3, 1), Config{layerwise.Options{Progress: func(p layerwise.Progress) { warnings += p.Warning }}}, true)
	testkit.Must(t, cmp.Or(err, r.openCheckpoint()))
	r.scaling, r.candidates = r.all.Scaling(), r.all.rows
	f, err := r.newFitting(t.Context(), r.regimes()[0])
	testkit.Must(t, err)
	overflowing := func(ctx context.Context, s metric.Sample) (metric.Layer, error) {
		if s.Name == "wild 2" {
			s.Codes.Scale(float32(math.Inf(1)))
		}
		return metric.ByValues(ctx, s)
	}
	members, err := f.train(t.Context(), ensemble{name: "wild", size: 3, method: overflowing})
	testkit.Must(t, f.doWithout("wild", err))
	if members != nil || !strings.Contains(warnings, "goes on without") {
		t.Errorf("it has %d members, and warned %q", len(members), warnings)
	}
}
