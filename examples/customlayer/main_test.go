package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestTheLoadedModelIsTheOneThatWasTrained(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	trained, err := run(t.Context(), true, path)
	testkit.Must(t, err)
	loaded, err := run(t.Context(), false, path)
	testkit.Must(t, err)
	var percent float64
	if _, err := fmt.Sscanf(trained, "%f", &percent); err != nil || percent > 4 || loaded != trained {
		t.Errorf("trained: %s\nloaded: %s", trained, loaded)
	}
}

func TestChiSquaredHasItsSlope(t *testing.T) {
	k, y, slope := ChiSquared{Width: 2}, []float64{3, 0}, make([]float64, 2)
	value := k.Between([]float64{1, 2}, y, slope)
	want := []float64{k.Between([]float64{1 + 1e-7, 2}, y, nil) - value, k.Between([]float64{1, 2 + 1e-7}, y, nil) - value}
	testkit.Near(t, "the slope", slope, []float64{want[0] / 1e-7, want[1] / 1e-7}, 1e-6)
}
