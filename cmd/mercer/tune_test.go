package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func tuneArgs(data, flags string) []string {
	return slices.Concat([]string{"tune", data, "--ignore", "id"}, strings.Fields(flags))
}

func TestTuneRanksTrainsAndTidiesUp(t *testing.T) {
	folder, test := t.TempDir(), ringsFile(t, 2)
	out := filepath.Join(folder, "model")
	r := jsonResults(t, append(tuneArgs(ringsFile(t, 1), "--label ring --trials 3 --folds 2 --seed 7 --balanced"), "--test", test, "--out", out)...)
	if len(r.Ranking) != 3 || *r.TestError > 0.02 || r.TrainSeconds <= 0 || r.Ranking[0].Trial.Seed != 7 || r.Ranking[0].Trial.Metric != "cost" || r.Decision == nil {
		t.Errorf("got %+v", r)
	}
	if saved := jsonResults(t, "eval", out, test); *saved.TestError != *r.TestError {
		t.Errorf("the saved model has error %v", *saved.TestError)
	}
	if left, err := filepath.Glob(filepath.Join(folder, "*")); err != nil || !slices.Equal(left, []string{out}) {
		t.Errorf("it left %v (%v)", left, err)
	}
}

func TestTunePrintsARankingOfPinnedTrials(t *testing.T) {
	const flags = "--label radius --trials 2 --folds 2 --kernel matern52 --bandwidth 0.7 --width 3 --hidden-loss srs2 --penalty 0.002 --learn-scales=false --unskew=false --epochs 9"
	out, err := command(t, tuneArgs(ringsFile(t, 1), flags)...)
	testkit.Must(t, err)
	for phrase, want := range map[string]int{"RMSE  network": 1, "  matern52 0.7, width 3, srs2": 2, "squared-error, penalty 0.002\n": 2, "(9 epochs)": 2, "scales": 0} {
		if got := strings.Count(out, phrase); got < want || want != 1 && got != want {
			t.Errorf("%q appears %d times in\n%s", phrase, got, out)
		}
	}
}

func TestTuneIgnoresNoFlag(t *testing.T) {
	data := ringsFile(t, 1)
	for flags, want := range map[string]string{
		"--model skn": "only kmlp", "--dropout 0.1": "--dropout does not apply", "--prune 0.01": "--prune does not apply",
		"--trials 0": "--trials is 0", "--budget -1s": "--budget is -1s", "--folds 1": "--folds is 1", "--holdout 90": "--holdout 90",
		"--weight-decay 0.1":  "--weight-decay does not apply",
		"--depth 0 --width 4": "--width does not apply", "--degree 3": "--degree applies only", "--output-loss mse": `"mse"`,
	} {
		_, err := command(t, tuneArgs(data, "--label ring "+flags)...)
		testkit.Fails(t, err, want)
	}
}
