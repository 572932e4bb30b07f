package main

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

const testdata = "../../testdata/"

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// numbersOf returns the probabilities or bounds in the first rows of what predict printed.
func numbersOf(t *testing.T, printed string) (values []float64) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows[1:5] {
		for _, cell := range row[1:] {
			value, err := strconv.ParseFloat(cell, 64)
			testkit.Must(t, err)
			values = append(values, value)
		}
	}
	return values
}

// A release trained one model of each form, and printed the predictions that lie beside it.
func TestEveryReleasedFormPredictsAndSavesAsItDid(t *testing.T) {
	paths, err := filepath.Glob(testdata + "v1/forms/*.safetensors")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no models: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m, err := model.Load(path)
			testkit.Must(t, err)
			saved, err := m.Bytes()
			testkit.Must(t, err)
			if !bytes.Equal(saved, []byte(readText(t, path))) {
				t.Error("saving it again gives other bytes")
			}

			data := testdata + "fruit.csv"
			if len(m.Spec().Shape) > 1 {
				data = testdata + "strokes.npy"
			}
			printed, err := command(t, "predict", path, data)
			testkit.Must(t, err)
			want := readText(t, strings.TrimSuffix(path, ".safetensors")+".csv")
			testkit.Near(t, "the probabilities", numbersOf(t, printed), numbersOf(t, want), 1e-4)
		})
	}
}

// The rows are of a known shop and date, a later date, a new shop, and with a gap.
func TestAVersion2ModelGivesItsIntervals(t *testing.T) {
	printed, err := command(t, "predict", testdata+"v2/shops.safetensors", testdata+"v2/rows.csv", "--interval", "0.9")
	testkit.Must(t, err)
	want := numbersOf(t, readText(t, testdata+"v2/shops.csv"))
	testkit.Near(t, "the bounds' ratios", floats.DivTo(want, numbersOf(t, printed), want), slices.Repeat([]float64{1}, len(want)), 1e-3)
}

func TestVersion2ModelsGiveTheirNovelty(t *testing.T) {
	for name, data := range map[string]string{"v2/novelty-fruit": "fruit.csv", "v2/novelty-strokes": "strokes.npy", "v2/orders": "orders/orders.csv"} {
		printed, err := command(t, "predict", testdata+name+".safetensors", testdata+data, "--novelty")
		testkit.Must(t, err)
		testkit.Near(t, name, numbersOf(t, printed), numbersOf(t, readText(t, testdata+name+".csv")), 1e-3)
	}
}
