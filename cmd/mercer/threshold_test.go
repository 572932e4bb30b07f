package main

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

const payments, laterPayments = testdata + "payments/train.csv", testdata + "payments/test.csv"

func predictedRows(t *testing.T, args ...string) [][]string {
	t.Helper()
	out, err := command(t, append([]string{"predict"}, args...)...)
	testkit.Must(t, err)
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	testkit.Must(t, err)
	return rows
}

func TestAThresholdIsSavedAndMovesOnlyTheAnswers(t *testing.T) {
	plain, moved := filepath.Join(t.TempDir(), "plain"), filepath.Join(t.TempDir(), "moved")
	before := jsonResults(t, "train", payments, "--test", laterPayments, "--out", plain)
	for _, args := range [][]string{
		{"train", payments, "--balanced"}, {"train", payments, "--cost", "Fraud=40,ok=2"},
		{"train", payments, "--recall", "fraud=0.8", "--folds", "2"}, {"threshold", plain, laterPayments, "--recall", "0.8"},
	} {
		threshold := jsonResults(t, append(args, "--out", moved)...).Decision.Thresholds[0]
		after := jsonResults(t, "eval", moved, laterPayments)
		if *after.TestLogLoss != *before.TestLogLoss || after.Recall["fraud"] < 0.6 || before.Recall["fraud"] > 0.3 || before.Verdict.Grade == "good" {
			t.Errorf("%v: from %+v to %+v", args, before, after)
		}
		for _, row := range predictedRows(t, moved, laterPayments, "--top", "1")[1:] {
			p, err := strconv.ParseFloat(row[1], 64)
			testkit.Must(t, err)
			if row[0] == "fraud" && p < threshold || row[0] == "ok" && p < 1-threshold {
				t.Fatalf("%v: %v under the threshold %v", args, row, threshold)
			}
		}
	}
}

func TestFoldsGiveTheFirstValidationOfAnyModel(t *testing.T) {
	for _, args := range [][]string{{visitsFile(t), "--label", "small", "--ignore", "large"}, {strokesFolder(t), "--model", "lenet", "--epochs", "1"}} {
		v := jsonResults(t, append([]string{"train", "--folds", "3"}, args...)...).Validations[0]
		if !strings.HasPrefix(v.Method, "3-fold") || len(v.Folds) != 3 || v.Rows != 3*v.Folds[0].Rows || v.Values["r2"] > 0.1 {
			t.Errorf("%v: %+v", args, v)
		}
	}
}

func TestAGoalOrFoldsThatCannotWorkSayWhy(t *testing.T) {
	for flags, phrase := range map[string]string{
		"--cost 20": "as in fraud=20", "--cost fraud=2,fraud=3": "each class once", "--cost frod=2": `--cost names "frod"`, "--cost fraud=0": "must be positive",
		"--recall 90": "--recall is 90", "--recall 0": `--recall is "0"`, "--recall 0.9 --balanced": "give one of them", "--recall 0.9 --cost ok=2": "give one of them",
		"--label amount --recall 0.9": "--recall does not apply to regression", "--folds 1": "--folds is 1", "--folds 9999": "--folds is 9999",
		"--recall 0.9 --holdout 0 --depth 0 --epochs 1": "give --folds 5",
	} {
		_, err := command(t, append([]string{"train", payments}, strings.Fields(flags)...)...)
		testkit.Fails(t, err, phrase)
	}
}

func TestAModelOfNoiseIsNotGoodOnItsOwnValidationOrTrainingRows(t *testing.T) {
	for seed := range uint64(8) {
		rng, text := rand.New(rand.NewPCG(seed, 0)), ""
		for range 200 {
			for range 30 {
				text += fmt.Sprintf("%.3f,", rng.NormFloat64())
			}
			text += []string{"heads\n", "tails\n"}[rng.IntN(2)]
		}
		data, saved := tempFile(t, text), filepath.Join(t.TempDir(), "model")
		for _, args := range [][]string{{"train", data, "--out", saved}, {"threshold", saved, data, "--balanced", "--out", saved}, {"eval", saved, data}} {
			if v := jsonResults(t, args...).Verdict; v.Grade == "good" {
				t.Errorf("seed %d, %s: %+v", seed, args[0], v)
			}
		}
	}
}
