package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/train"
)

func options(t *testing.T) Options {
	return Options{Path: filepath.Join(t.TempDir(), "state"), Every: time.Nanosecond, Monitor: monitor.Monitor{
		Report: func(_ string, p train.Progress) { t.Error(p.Warning) },
	}}
}

func saved(t *testing.T, o Options, data *dataset.Set) []byte {
	f, err := Open[[]float64](o, "settings", data)
	testkit.Must(t, err)
	f.State = []float64{1, 2, 3}
	f.Changed()
	raw, err := os.ReadFile(o.Path)
	testkit.Must(t, err)
	return raw
}

func TestNoFlippedBitOrLostEndGoesUnnoticed(t *testing.T) {
	o, data := options(t), toy.Rings(9, 3, 1)
	raw := saved(t, o, data)
	f, err := Open[[]float64](o, "settings", data)
	testkit.Must(t, err)
	testkit.Near(t, "the state", f.State, []float64{1, 2, 3}, 0)
	for bit := range 8 * len(raw) {
		flipped := slices.Clone(raw)
		flipped[bit/8] ^= 1 << (bit % 8)
		want := map[bool]string{true: "cannot be read as a checkpoint", false: "is damaged"}[bit/8 < len(heading)]
		testkit.Fails(t, f.decode(flipped), want)
		testkit.Fails(t, f.decode(raw[:bit/8]), want)
	}
}

func TestACheckpointServesOnlyItsOwnRun(t *testing.T) {
	for name, change := range map[string]func(*dataset.Set){
		"a value":  func(s *dataset.Set) { dense.Floats[float32](s.X)[3]++ },
		"a label":  func(s *dataset.Set) { s.Labels[0] = 1 },
		"a name":   func(s *dataset.Set) { s.Classes = []string{"0", "2", "1"} },
		"a weight": func(s *dataset.Set) { s.Weights = slices.Repeat([]float64{2}, 9) },
	} {
		t.Run(name, func(t *testing.T) {
			o, data := options(t), toy.Rings(9, 3, 1)
			saved(t, o, data)
			_, err := Open[[]float64](o, "others", data)
			testkit.Fails(t, err, "other data or settings")
			change(data)
			_, err = Open[[]float64](o, "settings", data)
			testkit.Fails(t, err, "other data or settings")
		})
	}
}
