package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestWeightsReachTrainingAndEveryCommand(t *testing.T) {
	// By their number the rows at x = 1 say "no", but by their weight "yes".
	data := tempFile(t, "w,x,y\n"+strings.Repeat("1,0,no\n1,0,no\n1,1,no\n1,1,no\n16,1,yes\n", 20))
	// The chunks that eval reads of this file differ in weight, and the first has none.
	test := tempFile(t, "w,x,y\n"+strings.Repeat("0,0,yes\n", 5000)+strings.Repeat("1,1,yes\n", 6000)+"2000,0,yes\n")
	saved := filepath.Join(t.TempDir(), "model")
	trained := jsonResults(t, "train", data, "--model", "kmlp", "--depth", "0", "--weight", "w",
		"--test", test, "--out", saved)
	evaluated := jsonResults(t, "eval", saved, test)
	testkit.Near(t, "the errors", []float64{*trained.TestError, *evaluated.TestError}, []float64{0.25, 0.25}, 1e-9)

	out := filepath.Join(t.TempDir(), "out")
	for _, args := range [][]string{
		{"predict", saved, tempFile(t, "x\n0\n1\n")}, {"explain", saved, data}, {"report", saved, data, "--out", out},
		{"export", saved, "--out", out}, {"tune", data, "--weight", "w", "--trials", "1", "--folds", "2"},
	} {
		_, err := command(t, args...)
		testkit.Must(t, err)
	}
}
