package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
)

// radiusModel trains a regression on ringsFile.
func radiusModel(t *testing.T, flags ...string) string {
	saved := filepath.Join(t.TempDir(), "model")
	jsonResults(t, append([]string{"train", ringsFile(t, 1), "--ignore", "id,ring", "--out", saved}, flags...)...)
	return saved
}

func TestPredictPrintsIntervalsAndCountsRowsOutside(t *testing.T) {
	data := tempFile(t, "id,x,y\nnear,1.5,0\nfar,150,0\n")
	args := []string{"predict", radiusModel(t, "--holdout", "30"), data, "--interval", "0.9", "--keep", "id"}
	var stdout, stderr bytes.Buffer
	if run(t.Context(), args, &stdout, &stderr) != 0 {
		t.Fatal(stderr.String())
	}
	var near, far struct{ value, low, high float64 }
	_, err := fmt.Sscanf(stdout.String(), "radius,low,high,id\n%g,%g,%g,near\n%g,%g,%g,far\n",
		&near.value, &near.low, &near.high, &far.value, &far.low, &far.high)
	if err != nil || near.low >= near.value || near.high <= near.value || far.high-far.low < 10*(near.high-near.low) {
		t.Errorf("printed %q (%v)", stdout.String(), err)
	}
	warnings := stderr.String()
	if !strings.Contains(warnings, "1 of 2 rows") || !strings.Contains(warnings, `1 in "x"`) {
		t.Errorf("warned %q", warnings)
	}
}

func TestEachOfSeveralTargetsHasItsInterval(t *testing.T) {
	saved := radiusModel(t, "--holdout", "30", "--label", "y,radius")
	out, err := command(t, "predict", saved, ringsFile(t, 2), "--interval", "0.8")
	if err != nil || !strings.HasPrefix(out, "y,radius,low(y),high(y),low(radius),high(radius)\n") {
		t.Errorf("printed %q (%v)", out, err)
	}
}

func TestIntervalsThatCannotBeHadPrintNothing(t *testing.T) {
	for want, args := range map[string][]string{
		"--holdout":          {testdata + "v1/regression.safetensors", "--interval", "0.9"},
		"between 0 and 1":    {testdata + "v1/regression.safetensors", "--interval", "0"},
		"only to regression": {fruitModel, "--interval", "0.9"},
	} {
		out, err := command(t, append([]string{"predict", args[0], testdata + "fruit.csv"}, args[1:]...)...)
		if testkit.Fails(t, err, want); out != "" || strings.Contains(err.Error(), "model.Predict") {
			t.Errorf("printed %q, and said %v", out, err)
		}
	}
}

func TestPredictAndEvalWarnOfStrangeRows(t *testing.T) {
	saved, usual := filepath.Join(t.TempDir(), "model"), ringsFile(t, 2)
	jsonResults(t, "train", ringsFile(t, 1), "--label", "ring", "--ignore", "id", "--out", saved)
	moved := tempFile(t, "id,ring,x,y,radius\n"+strings.Repeat("1,outer,1,2,9\n2,outer,-2,-1,8\n", 10))
	for file, want := range map[string]string{
		usual: "", moved: `20 of 20 rows (100%) are strange to the model, where 5% is usual, so it may do worse than it was validated to; the columns that have moved most are "radius"`,
	} {
		for _, verb := range []string{"predict", "eval"} {
			var stdout, stderr bytes.Buffer
			if run(t.Context(), []string{verb, saved, file}, &stdout, &stderr) != 0 || strings.Contains(stdout.String(), "novelty") ||
				!strings.Contains(stderr.String(), want) || want == "" && strings.Contains(stderr.String(), "strange") {
				t.Errorf("%s printed %q, and warned %q", verb, stdout.String(), stderr.String())
			}
		}
	}
	out, err := command(t, "predict", saved, moved, "--novelty", "--top", "1", "--keep", "id")
	var probability, novelty float64
	if _, scanErr := fmt.Sscanf(out[strings.LastIndex(out, "outer"):], "outer,%g,%g,2\n", &probability, &novelty); err != nil || scanErr != nil ||
		!strings.HasPrefix(out, "ring,p(ring),novelty,id\n") || novelty < 0.98 {
		t.Errorf("printed %q (%v, %v)", out, err, scanErr)
	}
	for _, args := range [][]string{{"predict", fruitModel, testdata + "fruit.csv"}, {"export", fruitModel, "--out", saved + ".onnx"}} {
		out, err = command(t, append(args, "--novelty")...)
		if testkit.Fails(t, err, "earlier version"); out != "" {
			t.Errorf("printed %q", out)
		}
	}
}

func TestEveryKindOfModelHasNovelty(t *testing.T) {
	strokes := strokesFolder(t)
	for name, data := range map[string][]string{
		"tabular": {ringsFile(t, 1), "--label", "ring"}, "skn": {ringsFile(t, 1)}, "kmlp": {ringsFile(t, 1), "--label", "ring"}, "skcn": {strokes},
	} {
		saved := filepath.Join(t.TempDir(), "model")
		jsonResults(t, append([]string{"train", "--model", name, "--out", saved}, data...)...)
		m, err := model.Load(saved)
		if testkit.Must(t, err); !m.HasNovelty() {
			t.Errorf("a model of %s has none", name)
		}
	}
}
