package layerwise_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

func TestAStoppedRunResumesFromItsVeryStep(t *testing.T) {
	want := fit(t, twoLayers(nil), layerwise.Options{Holdout: 50})
	for name, c := range map[string]struct{ stopAt, resumeAt layerwise.Progress }{
		"within the first epoch": {at("layer 1", 1), at("layer 1", 2)},
		"between stages":         {at("output layer", 0), at("output layer", 1)},
		"in the last stage":      {at("output layer", 11), at("output layer", 12)},
	} {
		ctx, stop := context.WithCancel(t.Context())
		options := layerwise.Options{Holdout: 50, Checkpoint: filepath.Join(t.TempDir(), "state"), Stop: ctx.Done()}
		options.Progress = func(p layerwise.Progress) {
			if placeOf(p) == c.stopAt {
				stop()
			}
		}
		fit(t, twoLayers(nil), options)
		stop()

		var first layerwise.Progress
		options.Stop, options.Progress = nil, func(p layerwise.Progress) {
			if first.Step == 0 {
				first = placeOf(p)
			}
		}
		sameBits(t, fit(t, twoLayers(nil), options), want)
		if first != c.resumeAt {
			t.Errorf("stopped %s, it resumed at %+v", name, first)
		}
	}
}

func at(stage string, step int) (p layerwise.Progress) {
	p.Stage, p.Step = stage, step
	return p
}

// placeOf counts a stage's set-up as its step 0.
func placeOf(p layerwise.Progress) layerwise.Progress {
	if p.Epochs == 0 {
		return at(p.Stage, 0)
	}
	return at(p.Stage, p.Step)
}

func TestACheckpointThatFailsIsAnErrorAtOnceAndAWarningLater(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "folder")
	options := layerwise.Options{Checkpoint: filepath.Join(folder, "state"), CheckpointEvery: time.Nanosecond}
	options.Progress = func(layerwise.Progress) { t.Fatal("the work began") }
	_, err := layerwise.Fit(t.Context(), rings, twoLayers(nil), options)
	testkit.Fails(t, err, "state cannot be written")

	testkit.Must(t, os.Mkdir(folder, 0o700))
	var warnings string
	options.Progress = func(p layerwise.Progress) {
		testkit.Must(t, os.RemoveAll(folder))
		warnings += p.Warning
	}
	sameBits(t, fit(t, twoLayers(nil), options), fit(t, twoLayers(nil), layerwise.Options{}))
	if strings.Count(warnings, "state cannot be written") != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestASolvedStageResumes(t *testing.T) {
	rings := toy.Rings(1200, 3, 1) // more than one block, so that every pass evaluates the kernel
	fit := func(t *testing.T, plan layerwise.Plan, options layerwise.Options) *model.Model {
		m, err := layerwise.Fit(t.Context(), rings, plan, options)
		testkit.Must(t, err)
		return m
	}
	for name, count := range map[string]int{"exactly": 0, "by descent": 60} {
		solved := func(calls *atomic.Int64, penalty float64) layerwise.Plan {
			layer := &nodes.Expansion{Kernel: counting{calls}, Count: count}
			return layerwise.Plan{Output: layerwise.Stage{Layers: []nodes.Layer{layer}, Solve: true, Penalty: penalty}}
		}
		var whole, resumed atomic.Int64
		want := fit(t, solved(&whole, 1e-4), layerwise.Options{Holdout: -1})
		ctx, stop := context.WithCancel(t.Context())
		options := layerwise.Options{Holdout: -1, Checkpoint: filepath.Join(t.TempDir(), "state"), CheckpointEvery: time.Nanosecond, Stop: ctx.Done()}
		options.Progress = func(p layerwise.Progress) {
			if p.Step > 2*rings.Len() {
				stop()
			}
		}
		fit(t, solved(new(atomic.Int64), 1e-4), options)
		stop()
		options.Stop, options.Progress = nil, nil
		got := fit(t, solved(&resumed, 1e-4), options)
		if resumed.Load() > whole.Load()-int64(3*60*rings.Len()) {
			t.Errorf("solved %s, a resumed fit took %d kernel values, and a whole one %d", name, resumed.Load(), whole.Load())
		}
		sameBits(t, got, want)
		_, err := layerwise.Fit(t.Context(), rings, solved(&resumed, 1e-3), options)
		testkit.Fails(t, err, "other settings")
	}
}
