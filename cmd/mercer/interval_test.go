package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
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
