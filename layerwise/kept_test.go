package layerwise_test

import (
	"testing"

	"github.com/mercer/mercer/train"
)

func TestAStageSaysWhichEpochItKept(t *testing.T) {
	// 800 rows make 7 steps an epoch, so the rate spoils every epoch after the third.
	spoiling := func(step, _ int) float64 {
		if step < 21 {
			return 1
		}
		return 1000
	}
	stage := fitWaves(t, 100, train.Config{Epochs: 5, Schedule: spoiling}).Stages()[0]
	if stage.Kept != 3 || len(stage.Curve) != 5 {
		t.Errorf("kept epoch %d of %v", stage.Kept, stage.Curve)
	}
	if kept := fitWaves(t, -1, train.Config{Epochs: 2}).Stages()[0].Kept; kept != 2 {
		t.Errorf("without validation rows, kept epoch %d of 2", kept)
	}
}
