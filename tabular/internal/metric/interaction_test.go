package metric

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestAPairExplainsWhatNeitherColumnDoes(t *testing.T) {
	// The target has a level of its own for each month and day, and as much noise again.
	const rows = 8000
	rng, codes, targets := rand.New(rand.NewPCG(1, 0)), zeros(rows, 3), zeros(rows, 1)
	for i := range rows {
		month, day := rng.IntN(12), rng.IntN(28)
		copy(codes.Row(i), []float32{float32(month), float32(day), float32(rng.IntN(24))})
		targets.Data[i] = float32(rand.New(rand.NewPCG(uint64(month), uint64(day))).NormFloat64() + rng.NormFloat64())
	}
	month, day, hour := binNumber(codes, 0), binNumber(codes, 1), binNumber(codes, 2)
	got := []float64{explained(targets, month, day), explained(targets, month, hour)}
	testkit.Near(t, "the shares", got, []float64{0.48, 0}, 0.07)
}
