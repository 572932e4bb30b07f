package model_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
)

// A release made the file, and printed the interval:
//
//	mercer train fruit.csv --label weight --model kmlp --centers 8 --holdout 12
func TestAReleasedRegressionKeepsItsIntervals(t *testing.T) {
	file, err := os.ReadFile("testdata/calibrated.safetensors")
	testkit.Must(t, err)
	m, err := model.Parse(file)
	testkit.Must(t, err)
	saved, err := m.Bytes()
	if testkit.Must(t, err); !bytes.Equal(saved, file) {
		t.Error("saving it again gives other bytes")
	}
	data, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	testkit.Must(t, err)
	predictions, err := m.PredictInterval(t.Context(), data.X, 0.8)
	testkit.Must(t, err)
	got := []float64{predictions[0].Values[0], predictions[0].Low[0], predictions[0].High[0]}
	testkit.Near(t, "the prediction and its interval", got, []float64{-106.667614868, -236.427744483, 23.0925147473}, 1e-3)
}
