package metric

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAWaveHasAShortScaleButPairsOfRowsHaveNone(t *testing.T) {
	const rows = 2000
	rng := rand.New(rand.NewPCG(1, 0))
	codes, wave, pairs := zeros(rows, 1), zeros(rows, 1), zeros(rows, 1)
	for i := 0; i < rows; i += 2 {
		x, target := rng.Float64(), float32(rng.NormFloat64())
		for _, row := range []int{i, i + 1} {
			codes.Data[row], wave.Data[row], pairs.Data[row] = float32(x), float32(math.Sin(2*math.Pi*40*x)), target
		}
	}
	if gain := shortScaleGain(Sample{Codes: codes, Targets: wave}, 0); gain < 20 || gain > 160 {
		t.Errorf("forty cycles get the gain %v", gain)
	}
	if gain := shortScaleGain(Sample{Codes: codes, Targets: pairs}, 0); gain != 0 {
		t.Errorf("pairs that share a value and a target get the gain %v", gain)
	}
}
